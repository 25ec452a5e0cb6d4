/** Marks the code that a task runs, so that it can be told from other code that runs meanwhile. */
export interface Scope<Mark> {
  /** Runs `task` under the mark, or under none. */
  run<Result>(mark: Mark | undefined, task: () => Result): Result;
  /** The mark of the code that is running now. */
  getStore(): Mark | undefined;
  /** No mark is needed until the next `run`, so following them may stop costing anything. */
  disable(): void;
}

/** For a host that cannot follow a task through its awaits, such as a browser: the mark ends at the first. */
export class SynchronousScope<Mark> implements Scope<Mark> {
  private mark: Mark | undefined = undefined;

  run<Result>(mark: Mark | undefined, task: () => Result): Result {
    const outer = this.mark;
    this.mark = mark;
    try {
      return task();
    } finally {
      this.mark = outer;
    }
  }

  getStore(): Mark | undefined {
    return this.mark;
  }

  disable(): void {}
}
