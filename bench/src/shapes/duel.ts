import { deepStrictEqual, ok } from 'node:assert';
import type { NodeProcess } from '../firngrid/cluster.ts';
import { profile } from '../firngrid/profiles.ts';
import { type Figure, timedFigure } from '../measure/figure.ts';
import { interleave, sample } from '../measure/timing.ts';
import type { Options } from '../options.ts';
import type { Child } from '../processes/child.ts';

export interface Side<Client> {
  readonly name: string;
  readonly servers: readonly Child[];
  readonly client: Client;
}

/** firngrid, then its peer. */
export type Pair<Client> = readonly [Side<Client>, Side<Client>];

export interface Timing {
  readonly subject: string;
  readonly feature: string;
  readonly rows: number;
  /** Of firngrid, then its peer. */
  readonly figures: readonly Figure[];
}

/** Does a round's work, and resolves to the number of operations. Round 0 is the warm-up, if there is one. */
export type Round<Client> = (client: Client, round: number) => Promise<number>;

/** A joined row's columns side by side, as text, less its nulls. */
function flat(row: object): [string, string][] {
  return Object.entries(row).flatMap(([name, value]): [string, string][] => {
    if (value === null) return [];
    if (value instanceof Date) return [[name, value.toISOString()]];
    return typeof value === 'object' ? flat(value) : [[name, String(value)]];
  });
}

export async function checkSame<Client>(
  pair: Pair<Client>,
  what: string,
  ask: (client: Client) => Promise<unknown>,
  mayBeEmpty: boolean = false,
): Promise<void> {
  const answers = await Promise.all(pair.map(({ client }) => ask(client)));
  const [own, peer] = answers.map((answer) => [answer].flat().map((row) => Object.fromEntries(flat(row as object))));
  deepStrictEqual(own, peer, `${what} differs from ${pair[1].name}'s answer`);
  ok(mayBeEmpty || own.length > 0, `${what} found nothing, so its time says nothing`);
}

export async function timeOnce<Client>(pair: Pair<Client>, work: Round<Client>): Promise<Figure[]> {
  const samples = await interleave(pair, 1, ({ servers, client }) => sample(servers, () => work(client, 0)));
  return samples.map((ofSide, at) => timedFigure(pair[at].name, ofSide, 'µs'));
}

export async function timeRounds<Client>(pair: Pair<Client>, rounds: number, work: Round<Client>): Promise<Figure[]> {
  const samples = await interleave(pair, rounds + 1, ({ servers, client }, round) =>
    sample(servers, () => work(client, round)),
  );
  return samples.map(([_warmUp, ...timed], at) => timedFigure(pair[at].name, timed, 'µs'));
}

/** With `--profile`, the profiles cover the peer's turns too, in which the nodes are idle. */
export async function profiled<T>(
  { profile: folder }: Options,
  name: string,
  nodes: readonly Child[],
  work: () => Promise<T>,
): Promise<T> {
  if (!folder) return work();
  let result!: T;
  await profile(folder, name, nodes as NodeProcess[], async () => (result = await work()));
  return result;
}
