import { deepStrictEqual } from 'node:assert';
import { expect } from 'chai';
import { GridError } from '../../src/base/errors.ts';
import { compilePlan } from '../../src/engine/compile.ts';
import type { Expression, Field, Filter, Params, Plan, RowsPlan } from '../../src/plan/plan.ts';
import { ByteWriter } from '../../src/wire/byte-writer.ts';
import { answerOf, describeCase, OPEN_GATE } from './answers.ts';
import { Naive } from './naive.ts';
import { failureOf, int } from './plain-table.ts';
import { own, PlanDrawer } from './random-plans.ts';
import { Dice, randomWorld } from './random-rows.ts';
import { World } from './world.ts';

const world = randomWorld(7, true);
const [region, customer, order] = ['region', 'customer', 'order'].map((name) => world.table(name));
const JUNK = [
  undefined,
  null,
  -1,
  0,
  1,
  2,
  0.5,
  NaN,
  1e9,
  3n,
  '',
  '0',
  '0]; throw 1; //',
  'length',
  'constructor',
  'div',
  'or',
  true,
  [],
  [0],
  {},
];

function run(plan: unknown, params: unknown): void {
  const running = compilePlan(world.store, plan).run(world.partitions, params as Params, OPEN_GATE);
  let step = running.next();
  while (step.done !== true) step = running.next();
  step.value(new ByteWriter());
}

function rowsPlan(parts: object): RowsPlan {
  return { kind: 'rows', table: order.index, orderBy: [], fields: [], ...parts };
}

function containersIn(value: unknown): Record<string, unknown>[] {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return [];
  return [value as Record<string, unknown>, ...Object.values(value).flatMap(containersIn)];
}

function nested<T>(depth: number, core: T, wrap: (inner: T) => T): T {
  return depth === 0 ? core : wrap(nested(depth - 1, core, wrap));
}

describe('an untrusted plan', () => {
  it('with any one part spoiled either runs or fails with a GridError', () => {
    let refused = 0;
    for (let seed = 0; seed < 2500; seed++) {
      const dice = new Dice(seed);
      const drawer = new PlanDrawer(dice, world);
      const table = dice.pick(world.store.schema.tables);
      const request = structuredClone({
        plan: dice.oneIn(2) ? drawer.groups(table) : drawer.rows(table),
        params: drawer.params,
      });
      const container = dice.pick(containersIn(request));
      container[
        dice.pick([...Object.keys(container), ...(Array.isArray(container) ? ['0'] : ['left', 'of', 'fields'])])
      ] = dice.pick(JUNK);
      try {
        run(request.plan, request.params);
      } catch (cause) {
        if (!(cause instanceof GridError)) throw new Error(describeCase(seed, request.plan, request.params), { cause });
        refused++;
      }
    }
    expect(refused).to.be.within(1000, 2400);
  });

  const isNull: Filter = { kind: 'isNull', of: own(0) };
  const cyclic = { kind: 'not', filter: {} };
  cyclic.filter = cyclic;
  const refusals: [string, unknown, RegExp][] = [
    ['a column past the last', rowsPlan({ where: { kind: 'isNull', of: own(99) } }), /^INVALID_QUERY.*column of order/],
    [
      'text against a number',
      rowsPlan({ where: { kind: 'compare', is: 'eq', left: own(1), right: int(0) } }),
      /one type/,
    ],
    [
      'a measure that no key decides',
      { kind: 'groups', table: order.index, groupBy: [], measures: [{ kind: 'min', of: own(1), isDecided: true }] },
      /only keys/,
    ],
    [
      'groups ordered by a cell that they lack',
      {
        kind: 'groups',
        table: order.index,
        groupBy: [own(0)],
        measures: [],
        best: { orderBy: [{ position: 1, descending: true }], limit: 0 },
      },
      /their own cells/,
    ],
    [
      'a sum of text',
      { kind: 'groups', table: order.index, groupBy: [], measures: [{ kind: 'sum', of: own(1) }] },
      /sum takes/,
    ],
    [
      "a dimension's children",
      rowsPlan({ table: customer.index, where: { kind: 'some', referrer: 0, filter: isNull } }),
      /only a fact/,
    ],
    [
      "a copy's stamp",
      rowsPlan({ fields: [{ kind: 'reference', name: 'c', reference: 0, fields: [{ kind: 'stamp', name: 's' }] }] }),
      /stamps/,
    ],
    ['endless nesting', rowsPlan({ where: cyclic }), /^LIMIT_EXCEEDED.*deep/],
    [
      'a path round a cycle',
      rowsPlan({
        table: region.index,
        where: { kind: 'isNull', of: { kind: 'column', path: Array(200).fill(0), column: 0 } },
      }),
      /^LIMIT_EXCEEDED.*deep/,
    ],
    [
      'a filter that doubles at each level',
      rowsPlan({ where: nested<Filter>(60, isNull, (inner) => ({ kind: 'or', filters: [inner, inner] })) }),
      /^LIMIT_EXCEEDED.*terms/,
    ],
  ];
  for (const [what, plan, failure] of refusals) {
    it(`is refused for ${what}`, () => expect(failureOf(() => compilePlan(world.store, plan))).to.match(failure));
  }

  it('is refused for parameters that are not cells of their types', () => {
    const against = (column: number) =>
      rowsPlan({
        where: { kind: 'compare', is: 'eq', left: own(column), right: { ...int(0), type: order.columns[column].type } },
      });
    const bucket: Expression = { kind: 'trunc', unit: 'day', of: own(2), zone: 0 };
    const cases: [Plan, unknown][] = [
      ...['1', 1n, 0.5, 2 ** 53, null, [1]].map((cell): [Plan, unknown] => [against(0), cell]),
      [against(1), '\ud800'],
      [against(2), 2n ** 62n],
      [rowsPlan({ limit: 0 }), -1],
      [rowsPlan({ where: { kind: 'in', of: [own(0), own(1)], param: 0 } }), [1, 'a', 2]],
      [rowsPlan({ where: { kind: 'isNull', of: bucket } }), 'Mars/Olympus'],
    ];
    for (const [plan, param] of cases) expect(failureOf(() => run(plan, [param]))).to.match(/^INVALID_QUERY/);
  });

  it('is stopped when its children of children multiply', () => {
    const small = new World(world.store.schema, 1);
    small.put(order, [1, null, 0, null, 0, null, null]);
    for (let no = 0; no < 100; no++) small.put(small.table('line'), [1, no, null, null, 1, 1, 1]);
    const viaLines = (filter: Filter): Filter => ({
      kind: 'some',
      referrer: 0,
      filter: { kind: 'through', reference: 0, filter },
    });
    const compiled = compilePlan(small.store, rowsPlan({ where: nested<Filter>(20, isNull, viaLines) }));
    expect(failureOf(() => compiled.run([0], [], OPEN_GATE).next())).to.match(/^LIMIT_EXCEEDED.*children/);
  });

  it('runs at the limits of depth and size', () => {
    const below: Filter = { kind: 'compare', is: 'lt', left: own(0), right: int(0) };
    const wide: Filter = { kind: 'and', filters: Array.from({ length: 19_000 }, () => below) };
    const deep = nested<Filter>(126, below, (filter) => ({ kind: 'through', reference: 0, filter }));
    const sum = nested<Expression>(120, own(0), (left) => ({ kind: 'add', left, right: own(0) }));
    const name: Field = { kind: 'column', name: 'name', column: 1 };
    // More shapes than there are record ids.
    const parents = Array.from({ length: 40 }, (_, at): Field => ({
      kind: 'reference',
      name: `p${at}`,
      reference: 0,
      fields: [name],
    }));
    for (const where of [wide, deep]) {
      const orderBy = [{ by: sum, descending: false }];
      const plan = rowsPlan({ table: region.index, where, orderBy, fields: parents });
      const naive = new Naive(world.tables, [9]);
      const expected = naive
        .select(region, world.tables[region.index].values(), plan)
        .map((row) => naive.record(region, row, parents));
      deepStrictEqual(
        answerOf(compilePlan(world.store, plan), plan, { partitions: world.partitions, params: [9] })[0],
        expected,
      );
    }
  });
});
