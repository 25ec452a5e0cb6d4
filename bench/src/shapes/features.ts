import { strictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Figure } from '../measure/figure.ts';
import { drive, driveDuring, driveFor, IN_FLIGHT } from '../measure/timing.ts';
import type { Options } from '../options.ts';
import { cycle } from '../workload/random.ts';
import { range } from '../workload/workload.ts';
import type { Calls } from './calls.ts';
import type { Case } from './cases.ts';
import { checkSame, type Pair, profiled, type Side, timeOnce, timeRounds, type Timing } from './duel.ts';
import { drawn, type Key, KINDS, rowsOf, type Tables, THINNING } from './tables.ts';

export interface Sides {
  readonly own: Side<Calls>;
  readonly postgres: Side<Calls>;
  readonly duckDb: Side<Calls>;
  /** Lets the peers tidy up and gather statistics, untimed. */
  settle(): Promise<unknown>;
}

const SIZES = [1000, 10_000, 100_000];
const WRITES_IN_A_ROUND = 1000;
const CHANGES_IN_A_ROUND = 50;

const TRANSACTIONS_IN_FLIGHT = 16;
const KEYS_READ = 10_000;
const CHECKED = 5;
const HOT_PAUSE_MS = 1;
/** A prime, which scatters consecutive writes over a table. */
const SCATTER = 7919;

async function each<T>(items: readonly T[], inFlight: number, call: (item: T) => Promise<unknown>): Promise<number> {
  let next = 0;
  return drive(
    () => call(items[next++]),
    Math.min(inFlight, items.length),
    () => next < items.length,
  );
}

async function whileHot<T>(calls: Calls, work: () => Promise<T>): Promise<T> {
  const nextKind = cycle(range(KINDS));
  const change = (): Promise<unknown> => calls.setHotKind(`kind ${nextKind()}`).then(() => sleep(HOT_PAUSE_MS));
  return driveDuring(change, 1, work);
}

async function hearChanges(calls: Calls, key: Key): Promise<{ change(): Promise<void>; close(): Promise<void> }> {
  let heard: ((stock: number) => void) | undefined;
  let stock = 1e6;
  const watch = await calls.watch!(key, (value) => heard?.(value));
  return {
    async change() {
      const hearing = new Promise((resolve) => (heard = resolve));
      await watch.announce(++stock);
      strictEqual(await hearing, stock);
    },
    close: () => watch.close(),
  };
}

/** Grows a case's tables to each size in turn, and times every feature there. Both sides get the same writes. */
export async function timeCase(subject: Case, tables: Tables, sides: Sides, options: Options): Promise<Timing[]> {
  const { own, postgres, duckDb } = sides;
  const { shape, sale, dimensions, keyOf, itemOf } = tables;
  const { rounds, seconds } = options;
  const pair: Pair<Calls> = [own, postgres];
  const isCommand = subject.through === 'command line';
  const needsPostgres = subject.features?.some((feature) => feature !== 'aggregate') ?? true;
  const stride = shape.isThinned ? THINNING : 1;
  const spare = (rounds + 1) * WRITES_IN_A_ROUND;
  const timings: Timing[] = [];
  let [loaded, size] = [0, 0];

  const has = (feature: string): boolean => subject.features?.includes(feature) ?? true;
  const note = async (feature: string, time: () => Promise<Figure[]>): Promise<void> => {
    if (!has(feature)) return;
    const figures = await profiled(options, `${subject.name} ${feature}`, own.servers, time);
    timings.push({ subject: subject.name, feature, rows: size, figures });
  };
  const read = (feature: string, keys: readonly Key[], ask: (calls: Calls, key: Key) => Promise<unknown>) =>
    note(feature, async () => {
      const against: Pair<Calls> = feature === 'aggregate' && !isCommand ? [own, duckDb] : pair;
      if (shape.isHot) for (const { client } of against) await client.setHotKind('kind 0');
      for (const key of keys.slice(0, isCommand ? 1 : CHECKED)) {
        await checkSame(against, feature, (calls) => ask(calls, key), feature === 'filter scan');
      }
      const nextKey = cycle(keys);
      const inFlight = isCommand || keys.length === 1 ? 1 : IN_FLIGHT;
      return timeRounds(against, isCommand ? 1 : rounds, (calls, round) => {
        const reading = (): Promise<number> =>
          driveFor(() => ask(calls, nextKey()), inFlight, round === 0 ? 2 * seconds : seconds);
        return shape.isHot ? whileHot(calls, reading) : reading();
      });
    });
  const write = (feature: string, work: (calls: Calls, round: number) => Promise<number>): Promise<void> =>
    note(feature, async () => {
      const figures = await timeRounds(pair, rounds, work);
      await checkSame(pair, `The table after "${feature}"`, (calls) => calls.totals());
      return figures;
    });

  async function grow(): Promise<void> {
    const batches = dimensions.map((table, level) => {
      const [from, to] = [loaded && loaded + spare, size + spare].map((sales) => tables.reach(level, sales));
      return { table, rows: rowsOf(table, from, to) };
    });
    batches.reverse().push({ table: sale, rows: rowsOf(sale, loaded, size) });
    const load = async (calls: Calls): Promise<number> => {
      for (const { table, rows } of batches) await calls.load(table, rows);
      return batches.reduce((count, { rows }) => count + rows.length, 0);
    };
    await note('bulk load', () => timeOnce(pair, load));
    if (!has('bulk load')) for (const { client } of needsPostgres ? pair : [own]) await load(client);
    await load(duckDb.client);
    if (shape.isThinned) {
      const doomed = (size - loaded) * (1 - 1 / THINNING);
      await note('delete by a filter', () => timeOnce(pair, (calls) => calls.thin().then(() => doomed)));
      await duckDb.client.thin();
    }
    await sides.settle();
  }

  for (size of SIZES.map((rows) => Math.ceil((rows * options.scale * (subject.scale ?? 1)) / 100) * 100)) {
    await grow();
    loaded = size;
    const kept = size / stride;
    const picked = range(KEYS_READ).map((at) => drawn(at, 9, kept) * stride);
    const items = picked.map(itemOf).filter((item) => item !== null);
    await read('get', picked.map(keyOf), (calls, key) => calls.get(key));
    await read('joined get', picked.map(keyOf), (calls, key) => calls.joined(key));
    await read('indexed list', items.map(keyOf), (calls, key) => calls.list(key));
    await read('filter scan', [0], (calls) => calls.scan());
    await read('aggregate', [0], (calls) => calls.aggregate());

    const fresh = range(rounds + 1).map((round) =>
      rowsOf(sale, size + round * WRITES_IN_A_ROUND, size + (round + 1) * WRITES_IN_A_ROUND),
    );
    const written = range(Math.min(kept, WRITES_IN_A_ROUND)).map((at) => keyOf(((at * SCATTER) % kept) * stride));
    const givers = range(Math.min(written.length / 2, WRITES_IN_A_ROUND / 5));
    await write('insert', (calls, round) => each(fresh[round], IN_FLIGHT, (row) => calls.insert(row)));
    await write('delete', (calls, round) => each(fresh[round], IN_FLIGHT, ({ id }) => calls.remove(id as Key)));
    await write('update', (calls, round) => each(written, IN_FLIGHT, (key) => calls.update(key, round + 1)));
    await write('transaction', (calls) =>
      each(givers, TRANSACTIONS_IN_FLIGHT, (at) => calls.transfer(written[at], written.at(-1 - at)!)),
    );
    if (!own.client.watch || !has('live change')) continue;
    const ears = new Map<Calls, Awaited<ReturnType<typeof hearChanges>>>();
    for (const { client } of pair) ears.set(client, await hearChanges(client, written[1]));
    await write('live change', (calls) => each(range(CHANGES_IN_A_ROUND), 1, () => ears.get(calls)!.change()));
    for (const ear of ears.values()) await ear.close();
  }
  return timings;
}
