/** How a target tells what it is doing. */
export interface Notes {
  /** Counts something that it tried or saw. */
  count(what: string): void;
  /** The input that it is about to try, for the report of a fault. */
  trying(input: Uint8Array): void;
}

/** Tries the inputs of one seed. It throws if one causes a crash, a hang or a wrong answer. */
export type Target = (seed: number, notes: Notes) => Promise<void>;
