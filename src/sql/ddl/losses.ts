import { refuse } from '../../schema/reading.ts';
import { printable } from '../errors.ts';

const SHOWN_PLACES = 8;

export interface Loss {
  /** The table, column or statement. */
  readonly place: string;
  readonly cause: string;
}

/** Everything in the DDL that the schema does not keep. */
export class Losses {
  readonly all: Loss[] = [];
  private readonly differences: Map<string, Set<string>> = new Map();
  private readonly unenforced: string[] = [];

  /** The grid behaves otherwise than PostgreSQL, but no relation between values or rows goes unchecked. */
  differs(place: string, how: string): void {
    const places = this.differences.get(how) ?? new Set();
    if (!places.has(printable(place))) this.all.push({ place: printable(place), cause: how });
    this.differences.set(how, places.add(printable(place)));
  }

  /** The grid would store rows that PostgreSQL refuses or completes. */
  drops(place: string, rule: string): void {
    const loss = { place: printable(place), cause: `${printable(rule)} cannot be kept` };
    this.all.push(loss);
    this.unenforced.push(`${loss.place}: ${loss.cause}`);
  }

  /** Throws if a rule was dropped, unless that is allowed. */
  warnings(allowUnenforced: boolean): string[] {
    if (this.unenforced.length > 0 && !allowUnenforced) {
      refuse(
        'SQL',
        `${this.unenforced.join('; ')}. Remove these, or set allowUnenforced (--allow-unenforced) to go on without them`,
      );
    }
    const differences = [...this.differences].map(([how, places]) => {
      const rest = places.size > SHOWN_PLACES ? ` and ${places.size - SHOWN_PLACES} more` : '';
      return `${how}: ${[...places].slice(0, SHOWN_PLACES).join(', ')}${rest}`;
    });
    return [...this.unenforced, ...differences];
  }
}
