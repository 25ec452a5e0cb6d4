import { defineSchema, dimension, fact, type Schema, t } from '../../../src/schema/index.ts';
import type { Renames } from '../../../src/schema/renames.ts';
import type { Dice } from '../../world/dice.ts';

const SWITCHES = [
  'depotReference',
  'zoneReference',
  'crateReference',
  'cascades',
  'uniqueSerial',
  'uniqueCode',
  'check',
  'requiredSerial',
  'index',
  'history',
  'labels',
  'crateRenamed',
  'loadRenamed',
] as const;

export const FIRST_TALLY = 7;
export const TAG = 'new';

/** One version of the feature's tables. */
export interface Shape extends Readonly<Partial<Record<(typeof SWITCHES)[number], boolean>>> {
  /** The added columns of crates and of depots. A name is never used again. */
  readonly tallies: readonly string[];
}

export const FIRST_SHAPE: Shape = { tallies: [] };

/** What the table of crates, and its column of loads, are called. */
export function namesIn({ crateRenamed, loadRenamed }: Shape): { crate: string; load: string } {
  return { crate: crateRenamed ? 'box' : 'crate', load: loadRenamed ? 'weight' : 'load' };
}

/** From whichever names the cluster has. */
export function renamesTo(shape: Shape): Renames {
  const { crate, load } = namesIn(shape);
  const other = namesIn({ ...shape, crateRenamed: !shape.crateRenamed, loadRenamed: !shape.loadRenamed });
  return { [other.crate]: crate, [`${crate}.${other.load}`]: load };
}

/** `serial` names the column that it may add. */
export function drawShape(dice: Dice, from: Shape, serial: number): Shape {
  const flipped = dice.shuffled(SWITCHES).slice(0, dice.int(1, 4));
  const tallies = [...dice.some(from.tallies, 0.75), ...(dice.chance(0.5) ? [`tally${serial}`] : [])];
  return { ...from, ...Object.fromEntries(flipped.map((name) => [name, !from[name]])), tallies };
}

export function tablesOf(shape: Shape): Record<string, unknown> {
  const { crate, load } = namesIn(shape);
  // They come first, so that the declared order differs from the stored one.
  const added = shape.tallies.flatMap((name) => [
    [name, t.int().default(FIRST_TALLY)],
    [`${name}Tag`, t.text().default(TAG)],
  ]);
  const serial = shape.requiredSerial ? t.int() : t.int().nullable();
  const history = shape.history ? { history: { keep: '30d' } } : {};
  const toDepot = { depot: { to: 'depot', by: ['depotId'] } } as const;
  const onDelete = shape.cascades ? 'cascade' : 'restrict';
  return {
    zone: dimension({ columns: { id: t.int() }, key: ['id'] }),
    depot: dimension({
      columns: { ...Object.fromEntries(added), id: t.int(), code: t.int().nullable(), zoneId: t.int().nullable() },
      key: ['id'],
      references: shape.zoneReference ? { zone: { to: 'zone', by: ['zoneId'] } } : {},
      unique: shape.uniqueCode ? { code: ['code'] } : {},
    }),
    [crate]: fact({
      columns: {
        ...Object.fromEntries(added),
        id: t.int(),
        depotId: t.int().nullable(),
        serial,
        [load]: t.int(),
        hits: t.int(),
      },
      key: ['id'],
      ...(shape.depotReference && { references: toDepot }),
      unique: shape.uniqueSerial ? { serial: ['serial'] } : {},
      checks: shape.check ? { light: { [load]: { gte: 0 } } } : {},
      indexes: shape.index ? [[load]] : [],
      ...history,
    }),
    item: fact({
      columns: { crateId: t.int(), no: t.int() },
      key: ['crateId', 'no'],
      partitionBy: ['crateId'],
      references: shape.crateReference ? { crate: { to: crate, by: ['crateId'], inverse: 'items', onDelete } } : {},
    }),
    ...(shape.labels && {
      label: fact({ columns: { id: t.int(), depotId: t.int() }, key: ['id'], references: toDepot }),
    }),
  };
}

export function schemaOf(shape: Shape): Schema {
  return defineSchema(tablesOf(shape) as never);
}
