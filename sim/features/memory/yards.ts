import { isDeepStrictEqual } from 'node:util';
import type { Grid } from '../../../src/client/api.ts';
import type { CallOptions } from '../../../src/client/cluster-link.ts';
import { defineSchema, dimension, fact, t } from '../../../src/schema/index.ts';
import { Violation } from '../../world/violation.ts';

export const YARD_TABLES = {
  depot: dimension({ columns: { id: t.int(), label: t.text(), visits: t.int() }, key: ['id'] }),
  crate: fact({
    columns: { yard: t.int(), id: t.int(), depotId: t.int(), weight: t.int(), label: t.text() },
    key: ['yard', 'id'],
    partitionBy: ['yard'],
    indexes: [['weight']],
    references: { depot: { to: 'depot', by: ['depotId'] } },
  }),
  parcel: fact({
    columns: { yard: t.int(), crateId: t.int(), no: t.int() },
    key: ['yard', 'crateId', 'no'],
    references: { crate: { to: 'crate', by: ['yard', 'crateId'], inverse: 'parcels', onDelete: 'cascade' } },
  }),
} as const;

export type YardTables = Grid<ReturnType<typeof defineSchema<typeof YARD_TABLES>>>['tables'];

export const YARDS: readonly number[] = [0, 1];
/** The crates from `FIRST_KEPT` on are never deleted. They come last, so they must move when the others go. */
const CRATES = 30;
const FIRST_KEPT = 24;
/** A parcel that tries whether the first yard's partition takes writes. */
export const PROBE = { yard: YARDS[0], crateId: FIRST_KEPT, no: 1000 } as const;
const SPARE_DEPOTS_PER_PARTITION = 14;
const LABEL_LENGTH = 100;

interface Crate {
  readonly yard: number;
  readonly id: number;
  readonly depotId: number;
  readonly weight: number;
  readonly label: string;
  readonly parcels: readonly { readonly no: number }[];
}

/** Rows that come and go in bulk. All of a row follows from its key, so a read can be judged whatever has failed. */
export class Yards {
  /** Depots from this one on are never deleted. */
  private readonly firstKeptDepot: number;

  constructor(partitions: number) {
    this.firstKeptDepot = Math.max(FIRST_KEPT, SPARE_DEPOTS_PER_PARTITION * partitions);
  }

  async putDepots({ depot }: YardTables, options: CallOptions): Promise<void> {
    const ids = range(0, this.firstKeptDepot + CRATES - FIRST_KEPT);
    await depot.putMany(
      ids.map((id) => ({ id, label: labelOf(id), visits: 0 })),
      options,
    );
  }

  async addCrates({ crate }: YardTables, yard: number, withKept: boolean, options: CallOptions): Promise<void> {
    const crates = range(0, withKept ? CRATES : FIRST_KEPT).map((id) => this.crateAt(yard, id));
    await crate.insertMany(crates, options);
  }

  async deleteCrates({ crate }: YardTables, options: CallOptions): Promise<void> {
    await crate.deleteMany({ where: { yard: { in: YARDS }, id: { lt: FIRST_KEPT } }, ...options });
  }

  async deleteDepots({ depot }: YardTables, options: CallOptions): Promise<void> {
    await depot.deleteMany({ where: { id: { lt: this.firstKeptDepot } }, ...options });
  }

  async visitDepots({ depot }: YardTables, visits: number, options: CallOptions): Promise<void> {
    await depot.updateMany({ where: { id: { gte: this.firstKeptDepot } }, set: { visits }, ...options });
  }

  /** Reads through the index, the links to copies and the lists of children. With `visits`, every copy must have it. */
  async check({ crate }: YardTables, visits: number | undefined, options: CallOptions): Promise<void> {
    const query = { where: { weight: { gte: 0 } }, orderBy: { weight: 'desc' }, limit: 1000, ...options } as const;
    const found = await crate.find({ ...query, with: { depot: true, parcels: { select: ['no'] } } });
    for (const { depot, ...row } of found) {
      const wanted = this.crateAt(row.yard, row.id);
      const isCurrent = visits === undefined || depot.visits === visits;
      if (isDeepStrictEqual(row, wanted) && depot.label === labelOf(wanted.depotId) && isCurrent) continue;
      throw new Violation('memory', `a crate reads as ${JSON.stringify({ ...row, depot })}`);
    }
    const kept = found.filter(({ id }) => id >= FIRST_KEPT).length;
    if (kept !== YARDS.length * (CRATES - FIRST_KEPT))
      throw new Violation('memory', `${kept} of the crates that are never deleted were found`);
  }

  private crateAt(yard: number, id: number): Crate {
    const depotId = id < FIRST_KEPT ? id : this.firstKeptDepot + id - FIRST_KEPT;
    const parcels = range(0, id % 3).map((no) => ({ no }));
    return { yard, id, depotId, weight: (7 * id) % 11, label: labelOf(yard * CRATES + id), parcels };
  }
}

function labelOf(id: number): string {
  return String(id).padEnd(LABEL_LENGTH, '.');
}

function range(from: number, to: number): number[] {
  return Array.from({ length: to - from }, (_, at) => from + at);
}
