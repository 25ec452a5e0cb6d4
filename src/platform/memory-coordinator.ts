import type { Coordinator, Versioned } from '../base/coordinator.ts';

/** For nodes that share one process. */
export class MemoryCoordinator implements Coordinator {
  private stored: Versioned = { version: 0, text: '' };

  read(): Promise<Versioned> {
    return Promise.resolve(this.stored);
  }

  swap(expected: number, text: string): Promise<boolean> {
    const matches = this.stored.version === expected;
    if (matches) this.stored = { version: expected + 1, text };
    return Promise.resolve(matches);
  }
}
