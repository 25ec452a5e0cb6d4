import type { ErrorCode } from '../../../src/base/errors.ts';
import type { Dice } from '../../world/dice.ts';
import type { Caller, Job } from '../transactions/play.ts';
import { namesIn, type Shape } from './shape.ts';
import type { Tallies } from './tallies.ts';

/** These crates are never deleted or replaced, and their loads add up to a constant. */
export const COUNTED: readonly number[] = [0, 1, 2];
/** This crate and this depot are replaced but never deleted, so their added columns must last. */
export const KEPT = 3;
export const FIRST_LOAD = 4;

const CRATES = 7;
const DEPOTS = 5;
const ZONES = 3;
const BROKEN: readonly ErrorCode[] = [
  'DUPLICATE_KEY',
  'MISSING_REFERENCE',
  'STILL_REFERENCED',
  'CHECK_FAILED',
  'INVALID_ROW',
  'NOT_FOUND',
];

type Run = (caller: Caller) => Promise<unknown>;

/** Writes, for a client of any shape. Some break constraints that the cluster has, or is about to have. */
export class Jobs {
  private readonly dice: Dice;
  private readonly tallies: Tallies;
  private readonly wildShare: number;
  private keys: number = 0;

  constructor(dice: Dice, tallies: Tallies) {
    this.dice = dice;
    this.tallies = tallies;
    this.wildShare = dice.pick([0.05, 0.2, 0.5]);
  }

  load(): Run {
    return async ({ tables, options }) => {
      await tables.zone.insertMany(
        idsBelow(ZONES).map((id) => ({ id })),
        options,
      );
      await tables.depot.insertMany(
        idsBelow(DEPOTS).map((id) => ({ id, code: id, zoneId: id % ZONES })),
        options,
      );
      const crates = idsBelow(CRATES).map((id) => ({ id, depotId: id % 2, serial: id, load: FIRST_LOAD, hits: 0 }));
      await tables.crate.insertMany(crates, options);
      await tables.item.insertMany(
        COUNTED.map((crateId) => ({ crateId, no: 0 })),
        options,
      );
    };
  }

  draw(shape: Shape): Job {
    const isWild = this.dice.chance(this.wildShare);
    const kinds = [
      () => this.hit(shape),
      () => this.hit(shape),
      () => this.shift(shape),
      () => this.replace(shape, isWild),
      () => this.replace(shape, isWild),
      () => this.edit(shape, isWild),
      () => this.churn(shape, isWild),
      () => this.churn(shape, isWild),
      ...shape.tallies.map((column) => () => this.tally(shape, column)),
    ];
    return this.dice.pick(kinds)();
  }

  /** Makes the rows suit every shape, unless another write gets in. */
  repair(shape: Shape): Job {
    const { crate, load } = namesIn(shape);
    return write('repair the rows', (caller) =>
      caller.transact(async (tables) => {
        await tables.zone.putMany(idsBelow(ZONES).map((id) => ({ id })));
        for (const id of idsBelow(DEPOTS))
          await tables.depot.upsert({ id, code: id }, { update: { code: id, zoneId: id % ZONES } });
        for (const id of idsBelow(CRATES)) {
          const mended = { serial: id, depotId: id % DEPOTS, [load]: FIRST_LOAD };
          await tables[crate].upsert({ id, hits: 0, ...mended }, { update: mended });
        }
      }),
    );
  }

  /** An increment whose idempotency key makes any number of runs count as one. */
  repeatable(): { readonly counter: string; jobFor(shape: Shape): Job } {
    const [id, idempotencyKey] = [this.dice.pick(COUNTED), `hit ${this.keys++}`];
    const jobFor = (shape: Shape): Job => {
      const { crate, load } = namesIn(shape);
      const row = { id, serial: id, [load]: 0, hits: 0 };
      return write(`upsert crate ${id} under the key ${idempotencyKey}`, async ({ tables, options }) => {
        const update = { hits: { increment: 1 } };
        return (await tables[crate].upsert(row, { ...options, idempotencyKey, update })).hits;
      });
    };
    return { counter: `crate ${id}'s hits`, jobFor };
  }

  private hit(shape: Shape): Job {
    const { crate, load } = namesIn(shape);
    const id = this.dice.pick(COUNTED);
    const update = { hits: { increment: 1 } };
    const ways: Record<string, (caller: Caller) => Promise<Record<string, unknown>>> = {
      update: ({ tables, options }) => tables[crate].update(id, update, options),
      upsert: ({ tables, options }) =>
        tables[crate].upsert({ id, serial: id, [load]: 0, hits: 0 }, { ...options, update }),
      recipe: ({ tables, options }) =>
        tables[crate].update(id, (row) => void (row.hits = Number(row.hits) + 1), options),
      sql: async ({ sql, options }) =>
        (await sql(`update ${crate} set hits = hits + 1 where id = $1 returning hits`, [id], options))[0],
    };
    const [way, run] = this.dice.pick(Object.entries(ways));
    const job = write(`hit crate ${id} by ${way}`, async (caller) => (await run(caller)).hits);
    return { ...job, ended: (deed) => this.tallies.note(`crate ${id}'s hits`, deed) };
  }

  private tally(shape: Shape, column: string): Job {
    const kind = this.dice.pick(['crate', 'depot']);
    const table = kind === 'crate' ? namesIn(shape).crate : kind;
    const job = write(`increment ${table}.${column}`, async ({ tables, options }) => {
      return (await tables[table].update(KEPT, { [column]: { increment: 1 } }, options))[column];
    });
    return { ...job, ended: (deed) => this.tallies.note(`${kind}.${column}`, deed) };
  }

  private shift(shape: Shape): Job {
    const { crate, load } = namesIn(shape);
    const [[from, to], amount] = [this.dice.shuffled(COUNTED), this.dice.int(1, 3)];
    return write(`shift ${amount} from crate ${from} to ${to}`, (caller) =>
      caller.transact(async (tables) => {
        await tables[crate].update(from, { [load]: { increment: -amount } });
        await caller.dally();
        await tables[crate].update(to, { [load]: { increment: amount } });
      }),
    );
  }

  /** A client's put would reset the added columns that it knows, so only the oldest replace the kept rows. */
  private replace(shape: Shape, isWild: boolean): Job {
    const { dice } = this;
    const { crate, load } = namesIn(shape);
    const id = shape.tallies.length === 0 && dice.chance(0.6) ? KEPT : dice.int(KEPT + 1, CRATES - 1);
    const serial = isWild ? dice.int(0, CRATES) : id;
    const [table, row] =
      id < DEPOTS && dice.chance(0.4)
        ? ['depot', { id, code: serial, zoneId: dice.int(0, isWild ? ZONES : 0) }]
        : [
            crate,
            { id, serial, depotId: dice.int(0, isWild ? DEPOTS : 1), [load]: dice.int(isWild ? -3 : 0, 9), hits: 0 },
          ];
    const ways: Run[] = [
      ({ tables, options }) => tables[table].put(row, options),
      ({ tables, options }) => tables[table].putMany([row], options),
      (caller) => caller.transact((tables) => tables[table].put(row)),
    ];
    return write(`put ${table} ${JSON.stringify(row)}`, dice.pick(ways));
  }

  private edit(shape: Shape, isWild: boolean): Job {
    const { dice } = this;
    const { crate } = namesIn(shape);
    const id = dice.int(0, CRATES - 1);
    const set = { serial: isWild ? dice.pick([null, dice.int(0, CRATES)]) : id + CRATES * dice.int(0, 2) };
    return write(
      `set crate ${id} to ${JSON.stringify(set)}`,
      dice.pick<Run>([
        ({ tables, options }) => tables[crate].update(id, set, options),
        ({ tables, options }) => tables[crate].updateMany({ ...options, where: { id }, set }),
      ]),
    );
  }

  private churn(shape: Shape, isWild: boolean): Job {
    const { dice } = this;
    const { crate } = namesIn(shape);
    const item = { crateId: isWild ? dice.int(0, CRATES) : dice.pick(COUNTED), no: dice.int(0, 1) };
    const puts: [string, object][] = [
      ['item', item],
      ['zone', { id: dice.int(0, ZONES) }],
      ...(shape.labels
        ? [['label', { id: dice.int(0, 2), depotId: dice.int(0, DEPOTS - 1) }] as [string, object]]
        : []),
    ];
    const deletes: [string, unknown][] = isWild
      ? [
          ['zone', dice.int(0, ZONES)],
          ['depot', dice.pick([0, 1, 2, 4])],
          [crate, dice.int(KEPT + 1, CRATES)],
        ]
      : [['item', item]];
    const isDelete = dice.chance(0.5);
    const [table, given] = dice.pick(isDelete ? deletes : puts);
    const method = isDelete ? 'delete' : 'put';
    const inTransaction = dice.chance(0.4);
    return write(`${method} ${table} ${JSON.stringify(given)}`, (caller) =>
      inTransaction
        ? caller.transact(async (tables) => {
            // A second partition, so that the part is prepared.
            await tables.item.put({ crateId: KEPT, no: 2 });
            await tables[table][method](given as never);
          })
        : caller.tables[table][method](given as never, caller.options),
    );
  }
}

function write(text: string, run: Run): Job {
  return { text, writes: true, earns: BROKEN, run };
}

function idsBelow(count: number): number[] {
  return [...Array(count).keys()];
}
