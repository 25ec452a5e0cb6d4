import { GridError } from '../../base/errors.ts';
import { keyReader } from '../../plan/keys.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { isPlainObject } from '../../schema/value-error.ts';
import { type CallAnswer, type ProcedureCall, type Route } from '../../wire/code.ts';
import { decode } from '../../wire/codec.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { Link } from '../link/link.ts';
import { keyDigest } from '../writes/key-digest.ts';
import { checkCallOptions } from '../writes/options.ts';
import type { ProcedureOptions } from './api-code.ts';
import { PlainCopy } from './plain.ts';

const OPTIONS = ['signal', 'timeoutMs', 'idempotencyKey'];
const MOST_DETOURS = 3;

/** Gives the partition of a procedure's key. */
export type Router = (key: unknown, partitionCount: number) => number;

export function routeKeyReader({ table, columns }: Route): (key: unknown) => Cells {
  return keyReader({ name: table, columns } as TableModel, [...columns.keys()], 'partition');
}

/**
 * Calls one procedure. The client has none of its code, so it guesses the partition, which is right for a key that is a
 * number or text. Otherwise the first node that it asks tells it the key's columns.
 */
export class ProcedureCaller {
  private readonly link: Link;
  private readonly name: string;
  private readonly subject: string;
  private readonly inputSubject: string;
  private router: Router = guess;

  constructor(link: Link, name: string) {
    this.link = link;
    this.name = name;
    this.subject = `procedure ${name}`;
    this.inputSubject = `the input of ${this.subject}`;
  }

  async call(given: unknown, input: unknown, options: ProcedureOptions | undefined): Promise<unknown> {
    const { link, name, subject } = this;
    const repeats = options === undefined ? undefined : checkCallOptions(subject, OPTIONS, options);
    const args = new PlainCopy(this.inputSubject, [given, input]);
    const call = [name, args.value] as ProcedureCall;
    const [key] = call[1];
    const idempotencyKey = repeats && `call:${keyDigest([name, ...partsOf(key)])}:${repeats}`;
    const budget = link.budget(options);
    for (let detours = 0; detours <= MOST_DETOURS; detours++) {
      const partition = this.router(key, link.map.partitions.length);
      const answer = await link.call(partition, call, args.bytes, readAnswer, budget, idempotencyKey);
      if (!('columns' in answer)) return answer[0];
      this.router = routerFor(answer);
    }
    throw new GridError('SCHEMA_MISMATCH', `${subject} was not run: the nodes' modules disagree about its table`);
  }
}

function readAnswer(frame: Uint8Array, start: number, end: number): CallAnswer {
  return decode(decode(frame, start, end) as Uint8Array) as CallAnswer;
}

function guess(key: unknown, partitionCount: number): number {
  return typeof key === 'number' || typeof key === 'string' ? partitionOf([key], [0], partitionCount) : 0;
}

/** A key that does not fit goes anywhere: a node will say what is wrong with it, or that the columns have changed. */
function routerFor(route: Route): Router {
  const read = routeKeyReader(route);
  const positions = [...route.columns.keys()];
  return (key, partitionCount) => {
    try {
      return partitionOf(read(key), positions, partitionCount);
    } catch {
      return 0;
    }
  };
}

/** Whether two keys share an idempotency key must not depend on their happening to share a partition. */
function partsOf(key: unknown): string[] {
  if (!isPlainObject(key)) return [String(key instanceof Date ? key.getTime() : key)];
  const names = Object.keys(key).sort();
  return names.flatMap((name) => partsOf(key[name]));
}
