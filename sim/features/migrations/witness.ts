import { isDeepStrictEqual } from 'node:util';
import { sumBy } from '../../../src/base/sum.ts';
import type { UntypedRow } from '../../../src/schema/rows.ts';
import { Violation } from '../../world/violation.ts';
import type { Job } from '../transactions/play.ts';
import { COUNTED, FIRST_LOAD } from './jobs.ts';
import { namesIn, type Shape, TAG } from './shape.ts';

/** One moment of the feature's tables, read in every way that a shape allows. */
export interface Sighting {
  readonly zones: readonly UntypedRow[];
  readonly depots: readonly UntypedRow[];
  readonly crates: readonly UntypedRow[];
  readonly items: readonly UntypedRow[];
  /** The crates with a load, through its index if it has one. */
  readonly loaded: readonly UntypedRow[];
  /** By each crate's serial, if those are unique. */
  readonly found: readonly (UntypedRow | undefined)[];
}

export function sight(shape: Shape, see: (sighting: Sighting) => void): Job {
  const { crate, load } = namesIn(shape);
  const joins = {
    ...(shape.depotReference && { depot: shape.zoneReference ? { with: { zone: true } } : true }),
    ...(shape.crateReference && { items: true }),
  };
  const byId = { orderBy: { id: 'asc' } } as const;
  return {
    text: 'read all that migrations concern',
    writes: false,
    run: (caller) =>
      caller.transact(async (tables) => {
        const [zones, depots, crates, items, loaded] = await Promise.all([
          tables.zone.find(byId),
          tables.depot.find(byId),
          tables[crate].find({ ...byId, with: joins }),
          tables.item.find({ orderBy: [{ crateId: 'asc' }, { no: 'asc' }] }),
          tables[crate].find({ ...byId, where: { [load]: { gt: 0 } }, select: ['id'] }),
        ]);
        const serials = shape.uniqueSerial ? crates.map(({ serial }) => serial) : [];
        const found = await Promise.all(
          serials.map(async (each) => (each === null ? undefined : tables[crate].getBy('serial', each))),
        );
        return { zones, depots, crates, items, loaded, found };
      }),
    ended: ({ outcome }) => outcome.code === 'OK' && see(outcome.value as Sighting),
  };
}

/** What holds under every shape. */
export function checkRows(shape: Shape, { crates, depots, loaded }: Sighting): void {
  const { load } = namesIn(shape);
  const total = sumBy(crates.slice(0, COUNTED.length), (crate) => Number(crate[load]));
  demand(total === FIRST_LOAD * COUNTED.length, `the loads add up to ${total}`, crates);
  const wanted = crates.filter((crate) => Number(crate[load]) > 0).map(({ id }) => ({ id }));
  demand(isDeepStrictEqual(loaded, wanted), `a filter finds ${JSON.stringify(loaded)}`, crates);
  for (const row of [...crates, ...depots])
    demand(
      shape.tallies.every((name) => row[`${name}Tag`] === TAG),
      'a row lacks the default of a new column',
      row,
    );
}

/** For a sighting made while the cluster had this very shape. */
export function checkConstraints(shape: Shape, { zones, depots, crates, items, found }: Sighting): void {
  const { load } = namesIn(shape);
  const refers = (name: string, rows: readonly UntypedRow[], column: string, targets: readonly UntypedRow[]): void => {
    for (const row of rows)
      demand(row[column] === null || targets.some(({ id }) => id === row[column]), `${name} refers to nothing`, row);
  };
  const isUnique = (rows: readonly UntypedRow[], column: string): void => {
    const values = rows.map((row) => row[column]).filter((value) => value !== null);
    demand(new Set(values).size === values.length, `${column} is not unique`, rows);
  };
  if (shape.depotReference) refers('a crate', crates, 'depotId', depots);
  if (shape.zoneReference) refers('a depot', depots, 'zoneId', zones);
  if (shape.crateReference) refers('an item', items, 'crateId', crates);
  if (shape.uniqueSerial) isUnique(crates, 'serial');
  if (shape.uniqueCode) isUnique(depots, 'code');
  crates.forEach((crate, at) => {
    demand(!shape.check || Number(crate[load]) >= 0, 'a crate breaks its check', crate);
    demand(!shape.requiredSerial || crate.serial !== null, 'a crate has no serial', crate);
    demand(
      !shape.uniqueSerial || crate.serial === null || found[at]?.id === crate.id,
      'a serial leads elsewhere',
      crate,
    );
    const depot = depots.find(({ id }) => id === crate.depotId);
    const zone = shape.zoneReference && { zone: zones.find(({ id }) => id === depot?.zoneId) ?? null };
    demand(
      !shape.depotReference || isDeepStrictEqual(crate.depot, depot ? { ...depot, ...zone } : null),
      'a join is wrong',
      crate,
    );
    const own = items.filter(({ crateId }) => crateId === crate.id);
    demand(
      !shape.crateReference || isDeepStrictEqual(crate.items, own),
      `a crate has the items ${JSON.stringify(own)}`,
      crate,
    );
  });
}

export function demand(holds: boolean, problem: string, evidence: unknown): void {
  if (!holds) throw new Violation('migrations', `${problem}: ${JSON.stringify(evidence)}`);
}
