import { defineSchema, dimension, fact, type Schema, t } from '../../../src/schema/index.ts';
import type { Renames } from '../../../src/schema/renames.ts';
import type { Dice } from '../../world/dice.ts';

const SWITCHES = [
  'quayReference',
  'tractReference',
  'baleReference',
  'cascades',
  'uniqueSerial',
  'uniqueCode',
  'check',
  'requiredSerial',
  'index',
  'history',
  'labels',
  'baleRenamed',
  'loadRenamed',
] as const;

export const FIRST_TALLY = 7;
export const TAG = 'new';

/** One version of the feature's tables. */
export interface Shape extends Readonly<Partial<Record<(typeof SWITCHES)[number], boolean>>> {
  /** The added columns of bales and of quays. A name is never used again. */
  readonly tallies: readonly string[];
}

export const FIRST_SHAPE: Shape = { ...Object.fromEntries(SWITCHES.map((name) => [name, false])), tallies: [] };

/** What the table of bales, and its column of loads, are called. */
export function namesIn({ baleRenamed, loadRenamed }: Shape): { bale: string; load: string } {
  return { bale: baleRenamed ? 'sack' : 'bale', load: loadRenamed ? 'weight' : 'load' };
}

/** From whichever names the cluster has. */
export function renamesTo(shape: Shape): Renames {
  const { bale, load } = namesIn(shape);
  const other = namesIn({ ...shape, baleRenamed: !shape.baleRenamed, loadRenamed: !shape.loadRenamed });
  return { [other.bale]: bale, [`${bale}.${other.load}`]: load };
}

/** `serial` names the column that it may add. Shapes differ just if their schemas do. */
export function drawShape(dice: Dice, from: Shape, serial: number): Shape {
  const flipped = dice.shuffled(SWITCHES).slice(0, dice.int(1, 4));
  const addsColumn = dice.chance(0.5) || flipped.every((name) => name === 'cascades');
  const tallies = [...dice.some(from.tallies, 0.75), ...(addsColumn ? [`tally${serial}`] : [])];
  const shape: Shape = { ...from, ...Object.fromEntries(flipped.map((name) => [name, !from[name]])), tallies };
  return { ...shape, cascades: shape.cascades === true && shape.baleReference === true };
}

export function tablesOf(shape: Shape): Record<string, unknown> {
  const { bale, load } = namesIn(shape);
  // They come first, so that the declared order differs from the stored one.
  const added = shape.tallies.flatMap((name) => [
    [name, t.int().default(FIRST_TALLY)],
    [`${name}Tag`, t.text().default(TAG)],
  ]);
  const serial = shape.requiredSerial ? t.int() : t.int().nullable();
  const history = shape.history ? { history: { keep: '30d' } } : {};
  const toQuay = { quay: { to: 'quay', by: ['quayId'] } } as const;
  const onDelete = shape.cascades ? 'cascade' : 'restrict';
  return {
    tract: dimension({ columns: { id: t.int() }, key: ['id'] }),
    quay: dimension({
      columns: { ...Object.fromEntries(added), id: t.int(), code: t.int().nullable(), tractId: t.int().nullable() },
      key: ['id'],
      references: shape.tractReference ? { tract: { to: 'tract', by: ['tractId'] } } : {},
      unique: shape.uniqueCode ? { code: ['code'] } : {},
    }),
    [bale]: fact({
      columns: {
        ...Object.fromEntries(added),
        id: t.int(),
        quayId: t.int().nullable(),
        serial,
        [load]: t.int(),
        hits: t.int(),
      },
      key: ['id'],
      ...(shape.quayReference && { references: toQuay }),
      unique: shape.uniqueSerial ? { serial: ['serial'] } : {},
      checks: shape.check ? { light: { [load]: { gte: 0 } } } : {},
      indexes: shape.index ? [[load]] : [],
      ...history,
    }),
    tuft: fact({
      columns: { baleId: t.int(), no: t.int() },
      key: ['baleId', 'no'],
      partitionBy: ['baleId'],
      references: shape.baleReference ? { bale: { to: bale, by: ['baleId'], inverse: 'tufts', onDelete } } : {},
    }),
    ...(shape.labels && {
      label: fact({ columns: { id: t.int(), quayId: t.int() }, key: ['id'], references: toQuay }),
    }),
  };
}

export function schemaOf(shape: Shape): Schema {
  return defineSchema(tablesOf(shape) as never);
}
