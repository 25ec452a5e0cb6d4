import type { Dice } from './dice.ts';
import { drawValue } from './draw-values.ts';
import { type Column, columnNamed, type Data, type Table } from './world.ts';

const KEY_TYPES = [
  'int',
  'int',
  'int',
  'text',
  'text',
  'bigint',
  'uuid',
  'date',
  'timestamp',
  'decimal',
  'float',
  'bytes',
  'id',
] as const;
const TYPES = [...KEY_TYPES, 'decimal', 'decimal', 'float', 'timestamp', 'boolean', 'enum', 'json'] as const;
const DECIMALS = [
  [4, 0],
  [5, 2],
  [9, 2],
  [12, 2],
  [15, 4],
  [18, 6],
  [19, 0],
  [30, 10],
  [38, 18],
  [3, 3],
];
/** Types whose values are the same in a schema's JSON as in a query. */
const PORTABLE = ['int', 'text', 'boolean', 'enum', 'date'];

export function drawTables(dice: Dice): Table[] {
  const tables: Table[] = [];
  for (let left = dice.between(2, 4); left > 0; left--) tables.push(drawDimension(dice, tables));
  const dimensions = [...tables];
  // References to the table itself or a later one close cycles, so they must be nullable.
  dimensions.forEach((table, at) => {
    if (dice.chance(0.4)) refer(dice, table, dice.pick(dimensions.slice(at)), true);
  });
  for (let left = dice.between(1, 3); left > 0; left--) tables.push(drawFact(dice, tables, dimensions));
  for (const table of tables) finish(dice, table);
  return tables;
}

function drawDimension(dice: Dice, earlier: readonly Table[]): Table {
  const table = emptyTable(`d${earlier.length}`, 'dimension');
  const narrow = earlier.filter(({ key }) => key.length <= 2);
  if (narrow.length > 0 && dice.chance(0.25)) {
    table.key = dice.times(2, 2, () => refer(dice, table, dice.pick(narrow), false)).flat();
  } else {
    table.key = drawKey(dice, table);
    if (earlier.length > 0) dice.times(0, 2, () => refer(dice, table, dice.pick(earlier), dice.chance(0.5)));
  }
  table.partitionBy = table.key;
  return table;
}

function drawFact(dice: Dice, earlier: readonly Table[], dimensions: readonly Table[]): Table {
  const table = emptyTable(`f${earlier.length}`, 'fact');
  const facts = earlier.filter(({ kind }) => kind === 'fact');
  if (facts.length > 0 && dice.chance(0.8)) {
    const parent = dice.pick(facts);
    const by = refer(dice, table, parent, false);
    table.partitionBy = parent.partitionBy.map((name) => by[parent.key.indexOf(name)]);
    table.key = [...(dice.chance(0.7) ? by : table.partitionBy), addColumn(dice, table, KEY_TYPES, false, true)];
  } else if (dice.chance(0.3)) {
    table.partitionBy = refer(dice, table, dice.pick(dimensions), false);
    table.key = [addColumn(dice, table, KEY_TYPES, false, true), ...table.partitionBy];
  } else {
    table.key = drawKey(dice, table);
    table.partitionBy = dice.some(table.key, 1, 2);
  }
  if (table.key.length > table.partitionBy.length && dice.chance(0.3))
    refer(dice, table, table, true, table.partitionBy);
  dice.times(1, 3, () => refer(dice, table, dice.pick(dimensions), dice.chance(0.5)));
  return table;
}

function emptyTable(name: string, kind: Table['kind']): Table {
  return { name, kind, columns: [], key: [], partitionBy: [], references: [], indexes: [], checks: [] };
}

function drawKey(dice: Dice, table: Table): string[] {
  const first = addColumn(dice, table, KEY_TYPES, false, true);
  return dice.chance(0.3) ? [first, addColumn(dice, table, [...KEY_TYPES, 'enum', 'boolean'], false, true)] : [first];
}

function addColumn(
  dice: Dice,
  table: Table,
  types: readonly Column['type'][],
  nullable: boolean,
  identifying: boolean,
) {
  const type = dice.pick(types);
  const [precision, scale] = dice.pick(DECIMALS);
  const name = `${dice.pick(['c', 'c', 'c', 'né ', "o'"])}${table.columns.length}`;
  const detail = { decimal: { precision, scale }, enum: { values: ['open', 'closed', 'über', 'archived'] } }[
    type as string
  ];
  table.columns.push({ name, type, ...detail, nullable, identifying, wild: dice.chance(0.5) });
  return name;
}

/** Adds a reference and its columns, except that the `shared` columns of a self-reference are the row's own. */
function refer(dice: Dice, from: Table, to: Table, nullable: boolean, shared: readonly string[] = []): string[] {
  const by = to.key.map((name) => {
    if (shared.includes(name)) return name;
    from.columns.push({ ...columnNamed(to, name), name: `c${from.columns.length}`, nullable });
    return from.columns.at(-1)!.name;
  });
  const name = `r${from.references.length}`;
  const onDelete = to.kind === 'fact' && dice.chance(0.7) ? 'cascade' : 'restrict';
  from.references.push({ name, to: to.name, by, inverse: `${from.name}${name}s`, onDelete });
  return by;
}

function finish(dice: Dice, table: Table): void {
  dice.times(2, 5, () => addColumn(dice, table, TYPES, dice.chance(0.5), false));
  const portable = (column: Column) => !column.identifying && PORTABLE.includes(column.type);
  table.columns = table.columns.map((column) =>
    portable(column) && dice.chance(0.2) ? { ...column, default: drawValue(dice, column, 5) as string } : column,
  );
  const checkable = table.columns.filter(portable);
  if (checkable.length > 0 && dice.chance(0.35)) table.checks.push({ name: 'sane', where: drawCheck(dice, checkable) });
  const sortable = table.columns.filter(({ type }) => type !== 'json').map(({ name }) => name);
  const indexes = [
    ...dice.times(1, 3, () => dice.some(sortable, 1, 2)),
    ...dice.some(table.references, 0, 2).map(({ by }) => [...new Set([...by, ...dice.some(sortable, 0, 1)])]),
  ];
  table.indexes = [...new Map(indexes.map((index) => [index.join(), index])).values()];
}

/** Most rows keep it. */
function drawCheck(dice: Dice, columns: readonly Column[]): Data {
  const term = (operator: string) => {
    const column = dice.pick(columns);
    const value = drawValue(dice, column, 5);
    return { [column.name]: { [operator]: operator === 'in' || operator === 'notIn' ? [value] : value } };
  };
  return dice.pick([
    term('ne'),
    term('notIn'),
    { not: term('in') },
    { not: { and: [term('ne'), term('eq')] } },
    { or: [term('gte'), term('lt'), { [dice.pick(columns).name]: null }] },
  ]);
}
