import { readType } from '../../schema/build-columns.ts';
import { shareCells } from '../../schema/build-references.ts';
import type { ReferenceJSON, TableJSON } from '../../schema/json.ts';
import type { ColumnType } from '../../schema/model.ts';
import { nameProblem, refuse, SCHEMA_LIMITS } from '../../schema/reading.ts';
import { describeValue } from '../../schema/values.ts';
import { stringsOf } from '../parse-tree.ts';
import { type Catalog, constrainedColumns, type SqlConstraint, type SqlTable } from './catalog.ts';
import type { Losses } from './losses.ts';

type Table = Omit<TableJSON, 'kind'>;

export interface ForeignKey {
  readonly from: Table;
  readonly to: Table;
  /** In the order of the target's key. */
  readonly by: readonly string[];
  readonly constraint: SqlConstraint;
}

/** The parser's codes for NO ACTION, RESTRICT and CASCADE. */
const REFUSING_ACTIONS = ['a', 'r'];
const CASCADE = 'c';
const MATCH_FULL = 'f';

export function foreignKeysOf(
  source: SqlTable,
  tables: ReadonlyMap<SqlTable, Table>,
  catalog: Catalog,
  losses: Losses,
): ForeignKey[] {
  const from = tables.get(source)!;
  const found = new Map<string, ForeignKey>();
  for (const constraint of source.constraints) {
    if (constraint.contype !== 'CONSTR_FOREIGN') continue;
    const columns = constrainedColumns(constraint);
    const place = placeOf(from, columns);
    const target = catalog.find(constraint.pktable!);
    // A dump of one schema may refer to another.
    if (!target && constraint.pktable!.schemaname === undefined)
      refuse(from.name, `a foreign key names the unknown table ${describeValue(constraint.pktable!.relname)}`);
    const to = target && tables.get(target);
    if (to === undefined) {
      losses.drops(place, `a foreign key to ${constraint.pktable!.relname}, which is not in the schema,`);
      continue;
    }
    const targets = constraint.pk_attrs ? stringsOf(constraint.pk_attrs) : to.key;
    if (targets.length !== columns.length)
      refuse(from.name, `a foreign key to ${to.name} has the wrong number of columns`);
    const isWholeKey = targets.length === to.key.length && to.key.every((name) => targets.includes(name));
    if (!constraint.is_enforced) losses.differs(place, 'NOT ENFORCED constraints are left out');
    else if (!isWholeKey || constraint.fk_with_period)
      losses.drops(place, `a foreign key to other than ${to.name}'s key`);
    else {
      const by = to.key.map((name) => columns[targets.indexOf(name)]);
      const isAlike = by.every((name, at) => shareCells(typeOf(from, name), typeOf(to, to.key[at])));
      if (isAlike) found.set(JSON.stringify([to.name, by]), { from, to, by, constraint });
      else losses.drops(place, 'a foreign key between columns of different types');
    }
  }
  return [...found.values()];
}

/**
 * A reference is named after its one column less `_id`, or else after its target, and its inverse after the table that
 * refers. Names that clash gain `_by_` and the columns.
 */
export function referencesOf(keys: readonly ForeignKey[], losses: Losses): ReferenceJSON[] {
  const taken = new Map(keys.flatMap(({ from, to }) => [from, to]).map((table) => [table, new Set<string>()]));
  for (const [table, fields] of taken) for (const { name } of table.columns) fields.add(name);
  const settle = (owner: 'from' | 'to', wanted: (key: ForeignKey) => string): string[] => {
    const claims = keys.map((key) => `${key[owner].name}.${wanted(key)}`);
    const counts = new Map<string, number>();
    for (const claim of claims) counts.set(claim, (counts.get(claim) ?? 0) + 1);
    return keys.map((key, at) => {
      const fields = taken.get(key[owner])!;
      const plain = wanted(key);
      const isFree = counts.get(claims[at]) === 1 && !fields.has(plain) && nameProblem(plain) === undefined;
      const name = isFree ? plain : freeName(`${plain}_by_${key.by.join('_')}`, (other) => fields.has(other));
      fields.add(name);
      return name;
    });
  };
  const names = settle('from', ({ by, to }) => (by.length === 1 && /._id$/.test(by[0]) ? by[0].slice(0, -3) : to.name));
  const inverses = settle('to', ({ from }) => from.name);
  return keys.map((key, at) => {
    reportDifferences(key, losses);
    return {
      name: names[at],
      to: key.to.name,
      by: key.by,
      inverse: inverses[at],
      onDelete: onDeleteOf(key, losses),
    };
  });
}

/** `wanted`, made a valid name, and numbered if it is taken. */
export function freeName(wanted: string, isTaken: (name: string) => boolean): string {
  const stem = wanted.slice(0, SCHEMA_LIMITS.nameLength - 8).replace(/[.\p{Cc}\p{Cs}]/gu, '_');
  let name = stem;
  for (let number = 2; isTaken(name) || nameProblem(name) !== undefined; number++) name = `${stem}${number}`;
  return name;
}

function onDeleteOf({ from, by, constraint }: ForeignKey, losses: Losses): ReferenceJSON['onDelete'] {
  const action = constraint.fk_del_action!;
  if (action === CASCADE) return 'cascade';
  if (!REFUSING_ACTIONS.includes(action)) {
    losses.differs(placeOf(from, by), 'ON DELETE SET NULL or SET DEFAULT becomes RESTRICT');
  }
  return 'restrict';
}

function reportDifferences({ from, by, constraint }: ForeignKey, losses: Losses): void {
  const place = placeOf(from, by);
  if (!REFUSING_ACTIONS.includes(constraint.fk_upd_action!))
    losses.differs(place, 'keys cannot change, so ON UPDATE never applies');
  const canBePartlyNull = by.length > 1 && from.columns.some(({ name, nullable }) => nullable && by.includes(name));
  if (constraint.fk_matchtype === MATCH_FULL && canBePartlyNull) losses.drops(place, 'MATCH FULL');
}

function typeOf(table: Table, name: string): ColumnType {
  const column = table.columns.find((each) => each.name === name);
  return readType(name, {
    ...(column ?? refuse(table.name, `a foreign key names the unknown column ${describeValue(name)}`)),
  });
}

function placeOf(from: Table, columns: readonly string[]): string {
  return `${from.name}(${columns.join(', ')})`;
}
