import type { ErrorCode } from '../../../src/base/errors.ts';
import type { Dice } from '../../world/dice.ts';
import type { Caller, Job } from '../transactions/play.ts';
import { namesIn, type Shape } from './shape.ts';
import type { Tallies } from './tallies.ts';

/** These bales are never deleted or replaced, and their loads add up to a constant. */
export const COUNTED: readonly number[] = [0, 1, 2];
/** This bale and this quay are replaced but never deleted, so their added columns must last. */
export const KEPT = 3;
export const FIRST_LOAD = 4;

const BALES = 7;
const QUAYS = 5;
const TRACTS = 3;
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
      await tables.tract.insertMany(
        idsBelow(TRACTS).map((id) => ({ id })),
        options,
      );
      await tables.quay.insertMany(
        idsBelow(QUAYS).map((id) => ({ id, code: id, tractId: id % TRACTS })),
        options,
      );
      const bales = idsBelow(BALES).map((id) => ({ id, quayId: id % 2, serial: id, load: FIRST_LOAD, hits: 0 }));
      await tables.bale.insertMany(bales, options);
      await tables.tuft.insertMany(
        COUNTED.map((baleId) => ({ baleId, no: 0 })),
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
    const { bale, load } = namesIn(shape);
    return write('repair the rows', (caller) =>
      caller.transact(async (tables) => {
        await tables.tract.putMany(idsBelow(TRACTS).map((id) => ({ id })));
        for (const id of idsBelow(QUAYS))
          await tables.quay.upsert({ id, code: id }, { update: { code: id, tractId: id % TRACTS } });
        for (const id of idsBelow(BALES)) {
          const mended = { serial: id, quayId: id % QUAYS, [load]: FIRST_LOAD };
          await tables[bale].upsert({ id, hits: 0, ...mended }, { update: mended });
        }
      }),
    );
  }

  /** An increment whose idempotency key makes any number of runs count as one. */
  repeatable(): { readonly counter: string; readonly jobFor: (shape: Shape) => Job } {
    const [id, idempotencyKey] = [this.dice.pick(COUNTED), `hit ${this.keys++}`];
    const jobFor = (shape: Shape): Job => {
      const { bale, load } = namesIn(shape);
      const row = { id, serial: id, [load]: 0, hits: 0 };
      return write(`upsert bale ${id} under the key ${idempotencyKey}`, async ({ tables, options }) => {
        const update = { hits: { increment: 1 } };
        return (await tables[bale].upsert(row, { ...options, idempotencyKey, update })).hits;
      });
    };
    return { counter: `bale ${id}'s hits`, jobFor };
  }

  private hit(shape: Shape): Job {
    const { bale, load } = namesIn(shape);
    const id = this.dice.pick(COUNTED);
    const update = { hits: { increment: 1 } };
    const ways: Record<string, (caller: Caller) => Promise<Record<string, unknown>>> = {
      update: ({ tables, options }) => tables[bale].update(id, update, options),
      upsert: ({ tables, options }) =>
        tables[bale].upsert({ id, serial: id, [load]: 0, hits: 0 }, { ...options, update }),
      recipe: ({ tables, options }) =>
        tables[bale].update(id, (row) => void (row.hits = Number(row.hits) + 1), options),
      sql: async ({ sql, options }) =>
        (await sql(`update ${bale} set hits = hits + 1 where id = $1 returning hits`, [id], options))[0],
    };
    const [way, run] = this.dice.pick(Object.entries(ways));
    const job = write(`hit bale ${id} by ${way}`, async (caller) => (await run(caller)).hits);
    return { ...job, ended: (deed) => this.tallies.note(`bale ${id}'s hits`, deed) };
  }

  private tally(shape: Shape, column: string): Job {
    const kind = this.dice.pick(['bale', 'quay']);
    const table = kind === 'bale' ? namesIn(shape).bale : kind;
    const job = write(`increment ${table}.${column}`, async ({ tables, options }) => {
      return (await tables[table].update(KEPT, { [column]: { increment: 1 } }, options))[column];
    });
    return { ...job, ended: (deed) => this.tallies.note(`${kind}.${column}`, deed) };
  }

  private shift(shape: Shape): Job {
    const { bale, load } = namesIn(shape);
    const [[from, to], amount] = [this.dice.shuffled(COUNTED), this.dice.int(1, 3)];
    return write(`shift ${amount} from bale ${from} to ${to}`, (caller) =>
      caller.transact(async (tables) => {
        await tables[bale].update(from, { [load]: { increment: -amount } });
        await caller.dally();
        await tables[bale].update(to, { [load]: { increment: amount } });
      }),
    );
  }

  /** A client's put would reset the added columns that it knows, so only the oldest replace the kept rows. */
  private replace(shape: Shape, isWild: boolean): Job {
    const { dice } = this;
    const { bale, load } = namesIn(shape);
    const id = shape.tallies.length === 0 && dice.chance(0.6) ? KEPT : dice.int(KEPT + 1, BALES - 1);
    const serial = isWild ? dice.int(0, BALES) : id;
    const [table, row] =
      id < QUAYS && dice.chance(0.4)
        ? ['quay', { id, code: serial, tractId: dice.int(0, isWild ? TRACTS : 0) }]
        : [
            bale,
            { id, serial, quayId: dice.int(0, isWild ? QUAYS : 1), [load]: dice.int(isWild ? -3 : 0, 9), hits: 0 },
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
    const { bale } = namesIn(shape);
    const id = dice.int(0, BALES - 1);
    const set = { serial: isWild ? dice.pick([null, dice.int(0, BALES)]) : id + BALES * dice.int(0, 2) };
    return write(
      `set bale ${id} to ${JSON.stringify(set)}`,
      dice.pick<Run>([
        ({ tables, options }) => tables[bale].update(id, set, options),
        ({ tables, options }) => tables[bale].updateMany({ ...options, where: { id }, set }),
      ]),
    );
  }

  private churn(shape: Shape, isWild: boolean): Job {
    const { dice } = this;
    const { bale } = namesIn(shape);
    const tuft = { baleId: isWild ? dice.int(0, BALES) : dice.pick(COUNTED), no: dice.int(0, 1) };
    const puts: [string, object][] = [
      ['tuft', tuft],
      ['tract', { id: dice.int(0, TRACTS) }],
      ...(shape.labels ? [['label', { id: dice.int(0, 2), quayId: dice.int(0, QUAYS - 1) }] as [string, object]] : []),
    ];
    const deletes: [string, unknown][] = isWild
      ? [
          ['tract', dice.int(0, TRACTS)],
          ['quay', dice.pick([0, 1, 2, 4])],
          [bale, dice.int(KEPT + 1, BALES)],
        ]
      : [['tuft', tuft]];
    const isDelete = dice.chance(0.5);
    const [table, given] = dice.pick(isDelete ? deletes : puts);
    const method = isDelete ? 'delete' : 'put';
    const inTransaction = dice.chance(0.4);
    return write(`${method} ${table} ${JSON.stringify(given)}`, (caller) =>
      inTransaction
        ? caller.transact(async (tables) => {
            // A second partition, so that the part is prepared.
            await tables.tuft.put({ baleId: KEPT, no: 2 });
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
