import { ValueError } from '../../schema/values.ts';
import { excerpt } from '../file-error.ts';

/** A doubt about how to read the file, and not a fault of one row. An option settles it, so no row is rejected for it. */
export class Ambiguity extends ValueError {}

/** A choice that holds for a whole file, such as its decimal mark: given, or settled by the first value that shows it. */
export class Convention<Choice extends string> {
  private readonly subject: string;
  private readonly option: string;
  private settledBy: string | undefined;
  choice: Choice | undefined;

  constructor(subject: string, option: string, given: Choice | undefined) {
    this.subject = subject;
    this.option = option;
    this.choice = given;
  }

  /** Notes that `text` is written by `choice`, and refuses it if the file is not. */
  settle(choice: Choice, text: string): void {
    if (this.choice === choice) return;
    if (this.choice !== undefined) {
      const source =
        this.settledBy === undefined ? 'the option says' : `an earlier value, ${excerpt(this.settledBy)}, has`;
      const remedy = this.settledBy === undefined ? '' : `; say which is right with ${this.option}`;
      const Fault = this.settledBy === undefined ? ValueError : Ambiguity;
      throw new Fault(`${excerpt(text)} has the ${this.subject} ${choice}, but ${source} ${this.choice}${remedy}`);
    }
    this.choice = choice;
    this.settledBy = text;
  }
}
