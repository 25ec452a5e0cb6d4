import { ValueError } from '../schema/values.ts';
import { excerpt } from './file-error.ts';

/** A choice that holds for a whole file, such as its decimal mark: given, or settled by the first value that shows it. */
export class Convention<Choice extends string> {
  private readonly subject: string;
  private settledBy: string | undefined;
  choice: Choice | undefined;

  constructor(subject: string, given: Choice | undefined) {
    this.subject = subject;
    this.choice = given;
  }

  /** Notes that `text` is written by `choice`, and refuses it if the file is not. */
  settle(choice: Choice, text: string): void {
    if (this.choice === choice) return;
    if (this.choice !== undefined) {
      const source =
        this.settledBy === undefined ? 'the option says' : `an earlier value, ${excerpt(this.settledBy)}, has`;
      throw new ValueError(`${excerpt(text)} has the ${this.subject} ${choice}, but ${source} ${this.choice}`);
    }
    this.choice = choice;
    this.settledBy = text;
  }
}
