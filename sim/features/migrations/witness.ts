import { isDeepStrictEqual } from 'node:util';
import { sumBy } from '../../../src/base/sum.ts';
import type { UntypedRow } from '../../../src/schema/rows.ts';
import { Violation } from '../../world/violation.ts';
import type { Job } from '../transactions/play.ts';
import { COUNTED, FIRST_LOAD } from './jobs.ts';
import { namesIn, type Shape, TAG } from './shape.ts';

/** One moment of the feature's tables, read in every way that a shape allows. */
export interface Sighting {
  readonly tracts: readonly UntypedRow[];
  readonly quays: readonly UntypedRow[];
  readonly bales: readonly UntypedRow[];
  readonly tufts: readonly UntypedRow[];
  /** The bales with a load, through its index if it has one. */
  readonly loaded: readonly UntypedRow[];
  /** By each bale's serial, if those are unique. */
  readonly found: readonly (UntypedRow | undefined)[];
}

export function sight(shape: Shape, see: (sighting: Sighting) => void): Job {
  const { bale, load } = namesIn(shape);
  const joins = {
    ...(shape.quayReference && { quay: shape.tractReference ? { with: { tract: true } } : true }),
    ...(shape.baleReference && { tufts: true }),
  };
  const byId = { orderBy: { id: 'asc' } } as const;
  return {
    text: 'read all that migrations concern',
    writes: false,
    run: (caller) =>
      caller.transact(async (tables) => {
        const [tracts, quays, bales, tufts, loaded] = await Promise.all([
          tables.tract.find(byId),
          tables.quay.find(byId),
          tables[bale].find({ ...byId, with: joins }),
          tables.tuft.find({ orderBy: [{ baleId: 'asc' }, { no: 'asc' }] }),
          tables[bale].find({ ...byId, where: { [load]: { gt: 0 } }, select: ['id'] }),
        ]);
        const serials = shape.uniqueSerial ? bales.map(({ serial }) => serial) : [];
        const found = await Promise.all(
          serials.map(async (each) => (each === null ? undefined : tables[bale].getBy('serial', each))),
        );
        return { tracts, quays, bales, tufts, loaded, found };
      }),
    ended: ({ outcome }) => outcome.code === 'OK' && see(outcome.value as Sighting),
  };
}

/** What holds under every shape. */
export function checkRows(shape: Shape, { bales, quays, loaded }: Sighting): void {
  const { load } = namesIn(shape);
  const total = sumBy(bales.slice(0, COUNTED.length), (bale) => Number(bale[load]));
  demand(total === FIRST_LOAD * COUNTED.length, `the loads add up to ${total}`, bales);
  const wanted = bales.filter((bale) => Number(bale[load]) > 0).map(({ id }) => ({ id }));
  demand(isDeepStrictEqual(loaded, wanted), `a filter finds ${JSON.stringify(loaded)}`, bales);
  for (const row of [...bales, ...quays])
    demand(
      shape.tallies.every((name) => row[`${name}Tag`] === TAG),
      'a row lacks the default of a new column',
      row,
    );
}

/** For a sighting made while the cluster had this very shape. */
export function checkConstraints(shape: Shape, { tracts, quays, bales, tufts, found }: Sighting): void {
  const { load } = namesIn(shape);
  const refers = (name: string, rows: readonly UntypedRow[], column: string, targets: readonly UntypedRow[]): void => {
    for (const row of rows)
      demand(row[column] === null || targets.some(({ id }) => id === row[column]), `${name} refers to nothing`, row);
  };
  const isUnique = (rows: readonly UntypedRow[], column: string): void => {
    const values = rows.map((row) => row[column]).filter((value) => value !== null);
    demand(new Set(values).size === values.length, `${column} is not unique`, rows);
  };
  if (shape.quayReference) refers('a bale', bales, 'quayId', quays);
  if (shape.tractReference) refers('a quay', quays, 'tractId', tracts);
  if (shape.baleReference) refers('a tuft', tufts, 'baleId', bales);
  if (shape.uniqueSerial) isUnique(bales, 'serial');
  if (shape.uniqueCode) isUnique(quays, 'code');
  bales.forEach((bale, at) => {
    demand(!shape.check || Number(bale[load]) >= 0, 'a bale breaks its check', bale);
    demand(!shape.requiredSerial || bale.serial !== null, 'a bale has no serial', bale);
    demand(!shape.uniqueSerial || bale.serial === null || found[at]?.id === bale.id, 'a serial leads elsewhere', bale);
    const quay = quays.find(({ id }) => id === bale.quayId);
    const tract = shape.tractReference && { tract: tracts.find(({ id }) => id === quay?.tractId) ?? null };
    demand(
      !shape.quayReference || isDeepStrictEqual(bale.quay, quay ? { ...quay, ...tract } : null),
      'a join is wrong',
      bale,
    );
    const own = tufts.filter(({ baleId }) => baleId === bale.id);
    demand(
      !shape.baleReference || isDeepStrictEqual(bale.tufts, own),
      `a bale has the tufts ${JSON.stringify(own)}`,
      bale,
    );
  });
}

export function demand(holds: boolean, problem: string, evidence: unknown): void {
  if (!holds) throw new Violation('migrations', `${problem}: ${JSON.stringify(evidence)}`);
}
