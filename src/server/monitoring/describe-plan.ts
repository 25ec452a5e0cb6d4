import type { Expression, Field, Filter, Plan, RowSet } from '../../plan/plan.ts';
import type { TableModel } from '../../schema/model.ts';

const SIGNS = { eq: '=', lt: '<', lte: '<=', gt: '>', gte: '>=', add: '+', sub: '-', mul: '*', div: '/' } as const;

/** A valid plan in words, with `$1`, `$2` and so on for its parameters. It uses no text but the schema's names. */
export function describePlan(table: TableModel, plan: Plan): string {
  if (plan.kind === 'rows') return rowSet(table, plan);
  const measures = plan.measures.map(
    ({ kind, of, where }) => `${kind}(${words(of && expression(table, of), whereOf(table, where))})`,
  );
  const groups = plan.groupBy.map((by) => expression(table, by));
  return words(measures.join(', '), whereOf(table, plan.where), listed('group by', groups));
}

function rowSet(table: TableModel, { where, orderBy, limit, fields }: RowSet): string {
  const orderings = orderBy.map(({ by, descending }) => words(expression(table, by), descending ? 'desc' : ''));
  const cut = limit === undefined ? '' : `limit $${limit + 1}`;
  return words(whereOf(table, where), listed('order by', orderings), cut, joins(table, fields));
}

function joins(table: TableModel, fields: readonly Field[]): string {
  const nested = (name: string, inner: string): string => words(name, inner && `(${inner})`);
  const joined = fields.flatMap((field) => {
    if (field.kind === 'reference') {
      const { name, to } = table.references[field.reference];
      return nested(name, joins(to, field.fields));
    }
    if (field.kind !== 'children') return [];
    const { inverse, from } = table.referrers[field.referrer];
    return nested(inverse ?? from.name, rowSet(from, field));
  });
  return listed('with', joined);
}

function whereOf(table: TableModel, where: Filter | undefined): string {
  return where === undefined ? '' : `where ${filter(table, where)}`;
}

function filter(table: TableModel, of: Filter): string {
  switch (of.kind) {
    case 'and':
    case 'or':
      if (of.filters.length === 0) return String(of.kind === 'and');
      return `(${of.filters.map((term) => filter(table, term)).join(` ${of.kind} `)})`;
    case 'not':
      return `not ${filter(table, of.filter)}`;
    case 'compare':
      return `${expression(table, of.left)} ${SIGNS[of.is]} ${expression(table, of.right)}`;
    case 'in':
      return `(${of.of.map((each) => expression(table, each)).join(', ')}) in $${of.param + 1}`;
    case 'like':
      return `${expression(table, of.of)} ${of.ignoreCase ? 'ilike' : 'like'} $${of.param + 1}`;
    case 'isNull':
      return `${expression(table, of.of)} is null`;
    case 'through': {
      const { name, to } = table.references[of.reference];
      return `${name} has (${filter(to, of.filter)})`;
    }
    case 'some': {
      const { inverse, from } = table.referrers[of.referrer];
      return `some ${inverse ?? from.name} has (${filter(from, of.filter)})`;
    }
  }
}

function expression(table: TableModel, of: Expression): string {
  switch (of.kind) {
    case 'column': {
      const [reached, prefix] = follow(table, of.path);
      return prefix + reached.columns[of.column].name;
    }
    case 'param':
      return `$${of.param + 1}`;
    case 'given':
      return `outer ${of.position + 1}`;
    case 'trunc':
      return `${of.unit}(${expression(table, of.of)})`;
    case 'related': {
      const [reached, prefix] = follow(table, of.path);
      const { inverse, from } = reached.referrers[of.referrer];
      return `${of.total}(${prefix}${inverse ?? from.name} ${whereOf(from, of.where)})`;
    }
    default:
      return `(${expression(table, of.left)} ${SIGNS[of.kind]} ${expression(table, of.right)})`;
  }
}

function follow(table: TableModel, path: readonly number[]): [reached: TableModel, prefix: string] {
  return path.reduce<[TableModel, string]>(
    ([{ references }, prefix], at) => [references[at].to, `${prefix}${references[at].name}.`],
    [table, ''],
  );
}

function listed(heading: string, items: readonly string[]): string {
  return items.length === 0 ? '' : `${heading} ${items.join(', ')}`;
}

function words(...parts: readonly (string | undefined)[]): string {
  return parts.filter(Boolean).join(' ');
}
