import { type ErrorCode, GridError, messageOf } from '../../base/errors.ts';
import { invalidOption } from '../../base/options.ts';
import type { Job, Procedure } from '../../client/code/api-code.ts';
import { describeValue } from '../../schema/value-error.ts';
import { CODE_LIMITS } from '../../wire/code.ts';
import { HASH_SEED, mixCell } from '../../wire/hash.ts';

const LONGEST_MESSAGE = 2000;

/** Runs the task, and gives false if it had to stop it, wherever it was, after `limitMs`. */
export type Watchdog = (limitMs: number, task: () => void) => boolean;

export const UNWATCHED: Watchdog = (_, task) => {
  task();
  return true;
};

export interface Routine {
  readonly definition: Procedure | Job;
  /** Equal on two nodes if their code for it is. */
  readonly fingerprint: number;
  readonly watchdog: Watchdog;
}

/** A node's procedures and jobs, by name. */
export type Routines = ReadonlyMap<string, Routine>;

export interface LoadedModule {
  readonly exports: unknown;
  /** Of a module that was read from a file. */
  readonly file?: { readonly path: string; readonly text: string };
}

/** A module may have another copy of this package, so its exports are known by their `kind` and not by a class. */
export function routinesOf(modules: readonly LoadedModule[], watchdog: Watchdog = UNWATCHED): Routines {
  const routines = new Map<string, Routine>();
  for (const { exports, file } of modules) {
    const module = file?.path ?? 'the module';
    const found = Object.entries(typeof exports === 'object' ? (exports ?? {}) : {}).filter(isDefinition);
    if (found.length === 0) throw invalidOption(`${module} exports nothing that procedure() or job() has made`);
    for (const [name, definition] of found) {
      if (routines.has(name)) throw invalidOption(`${module} exports ${describeValue(name)}, as another module does`);
      if (name === 'then' || name.length > CODE_LIMITS.nameLength)
        throw invalidOption(`${module} exports ${describeValue(name)}, which a client could not call by that name`);
      routines.set(name, {
        definition,
        fingerprint: mixCell(mixCell(HASH_SEED, file?.text ?? ''), textOf(definition)),
        watchdog,
      });
    }
  }
  return routines;
}

/** What the caller is told of a throw in users' code. A GridError keeps its code if that is among `kept`. */
export function failureIn(subject: string, thrown: unknown, code: ErrorCode, kept: readonly ErrorCode[]): GridError {
  try {
    const { name, code: own } = Object(thrown) as Partial<GridError>;
    const isKept = name === 'GridError' && kept.includes(own!);
    const kind = thrown instanceof Error && name !== 'Error' && name !== 'GridError' ? `${name}: ` : '';
    const message = `${kind}${messageOf(thrown)}`.slice(0, LONGEST_MESSAGE).toWellFormed();
    return new GridError(isKept ? own! : code, `${subject}: ${message}`);
  } catch {
    return new GridError(code, `${subject} threw something that cannot be shown as text`);
  }
}

export function overran(limitMs: number): GridError {
  return new GridError('LIMIT_EXCEEDED', `it ran for more than ${limitMs} ms`);
}

/** Throws for a promise, whose rejection would otherwise end the process. */
export function refusePromise<T>(result: T): T {
  if (typeof (result as Partial<PromiseLike<unknown>> | undefined)?.then !== 'function') return result;
  Promise.resolve(result).catch(() => undefined);
  throw new GridError('INVALID_QUERY', 'it returned a promise, but it must finish before it returns');
}

function isDefinition(entry: [string, unknown]): entry is [string, Procedure | Job] {
  const kind = (entry[1] as Partial<Procedure | Job> | undefined)?.kind;
  return kind === 'firngrid procedure' || kind === 'firngrid job';
}

function textOf(definition: Procedure | Job): string {
  return JSON.stringify({ ...definition, schema: undefined }, (_, value: unknown) =>
    typeof value === 'function' || typeof value === 'bigint' ? String(value) : value,
  );
}
