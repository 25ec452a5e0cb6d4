import { expect } from 'chai';
import { GridError } from '../../src/base/errors.ts';
import { compilePlan } from '../../src/engine/compile.ts';
import { randomWorld } from './random-rows.ts';

const world = randomWorld(7, true);
const [customer, order] = ['customer', 'order'].map((name) => world.table(name));

const INT = { kind: 'int' };
const columnOf = (kind: string) => ({
  kind: 'column',
  path: [],
  column: order.columns.findIndex(({ type }) => type.kind === kind),
});
const given = (position: unknown, type: object = INT) => ({ kind: 'given', position, type });
const isNull = (of: object) => ({ kind: 'isNull', of });

function compile(changes: object, table = order) {
  const related = {
    kind: 'related',
    path: [],
    referrer: 0,
    given: [columnOf('int')],
    where: isNull(given(0)),
    total: 'count',
    ...changes,
  };
  return compilePlan(world.store, {
    kind: 'groups',
    table: table.index,
    groupBy: [],
    measures: [{ kind: 'sum', of: related }],
  });
}

describe("an untrusted total of a fact's children", () => {
  it('reaches them, so that the gate and snapshots cover them', () => {
    expect(compile({}).reach.children.map(({ reference }) => reference)).to.deep.equal([order.referrers[0]]);
  });

  it('is refused if any part could put other words or values into the generated code', () => {
    const spoiled = [
      { referrer: '0]; throw 1; //' },
      { path: [99] },
      { total: 'max' },
      { total: 'sum' },
      { of: given(0) },
      { where: undefined },
      { where: isNull(given(1)) },
      { where: isNull(given('0; throw 1')) },
      { where: isNull(given(0, { kind: 'text' })) },
      { given: Array.from({ length: 17 }, () => columnOf('int')) },
      { given: [{ kind: 'param', param: 0, type: { kind: 'text' } }], where: { kind: 'and', filters: [] } },
      { given: [given(0)] },
      { total: 'sum', of: { kind: 'add', left: given(0), right: given(0), checked: 'yes' } },
    ];
    for (const changes of spoiled)
      expect(() => compile(changes), JSON.stringify(changes)).to.throw(GridError, 'malformed plan');
    expect(() => compile({ given: [] }, customer)).to.throw(GridError, 'only a fact has children');
  });
});
