import { deepStrictEqual } from 'node:assert';
import { expect } from 'chai';
import { compilePlan } from '../../src/engine/compile.ts';
import type { Gate } from '../../src/engine/contract.ts';
import type { Filter, GroupsPlan, Ordering } from '../../src/plan/plan.ts';
import { t } from '../../src/schema/index.ts';
import { answerOf, decodeAnswer, OPEN_GATE } from './answers.ts';
import { failureOf, int, PlainTable } from './plain-table.ts';
import { own } from './random-plans.ts';
import { shopModel, World } from './world.ts';

const ROWS = 60_000;
const by = (column: number, descending = false): Ordering => ({ by: own(column), descending });
const scoreOf = (id: number) => (id * 7919) % 20_011;

/** Admits every row, and counts those that it is asked about. */
function countingGate(): Gate & { asked: number } {
  const gate = { asked: 0, admitsAll: () => false, admitsSegment: () => false, admitsRow: () => ++gate.asked > 0 };
  return gate;
}

describe('a run over one large segment', () => {
  let table: PlainTable;
  const ids = Array.from({ length: ROWS }, (_, id) => id);
  before(() => {
    table = new PlainTable({ score: t.int(), name: t.text() }).fill(ROWS, (id) => [scoreOf(id), `name ${id % 30_000}`]);
  });

  it('rests while it reads, sorts and writes', () => {
    let pauses = 0;
    const rows = table.rows({ orderBy: [by(1, true), by(0)] }, [], { onPause: () => pauses++ });
    deepStrictEqual(
      rows.map(({ id }) => id),
      ids.toSorted((left, right) => scoreOf(right) - scoreOf(left)),
    );
    expect(pauses).to.be.above(20);
  });

  it('keeps the best rows when each one beats all before it', () => {
    const wide = new PlainTable({ text: t.text() }).fill(20_000, (id) => [`${id}`.padEnd(500)]);
    const rows = wide.rows({ orderBy: [by(0, true)], limit: 0 }, [300]);
    deepStrictEqual(
      rows,
      ids
        .slice(19_700, 20_000)
        .toReversed()
        .map((id) => ({ id, text: `${id}`.padEnd(500) })),
    );
  });

  it('forms many groups, and many distinct values in one', () => {
    const groups = table.groups({ groupBy: [own(2), own(1)], measures: [{ kind: 'sum', of: own(0) }] });
    deepStrictEqual(
      groups.toSorted((left, right) => left[2] - right[2]),
      ids.map((id) => [`name ${id % 30_000}`, scoreOf(id), id]),
    );
    const [[names]] = table.groups({ measures: [{ kind: 'distinct', of: own(2) }] });
    expect([names.length, new Set(names).size]).to.deep.equal([30_000, 30_000]);
  });

  it('keeps runs of one plan apart while they are suspended', () => {
    const where: Filter = { kind: 'compare', is: 'lt', left: own(0), right: int(0) };
    const plan: GroupsPlan = { kind: 'groups', table: 0, where, groupBy: [own(1)], measures: [{ kind: 'count' }] };
    const compiled = compilePlan(table.store, plan);
    const total = (groups: number[][]) => groups.reduce((sum, [, count]) => sum + count, 0);
    const other = compiled.run([0], [45_000], OPEN_GATE);
    let step = other.next();
    expect(step.done).to.equal(false);
    const onPause = () => (step = step.done === true ? step : other.next());
    expect(total(answerOf(compiled, plan, { partitions: [0], params: [55_000], onPause }))).to.equal(55_000);
    while (step.done !== true) step = other.next();
    expect(total(decodeAnswer(plan, step.value))).to.equal(45_000);
  });

  it('does not ask the gate about rows that cannot reach the limit', () => {
    const gate = countingGate();
    expect(table.rows({ orderBy: [by(0)], limit: 0 }, [3], { gate })).to.have.length(3);
    expect(gate.asked).to.be.below(ROWS / 10);
  });
});

describe('a run by an index', () => {
  const indexed = () =>
    new PlainTable({ kind: t.int(), score: t.int() }, { partitions: 8, indexes: [['kind', 'score']] }).fill(
      20_000,
      (id) => [id % 4, id],
    );
  const ofKind: Filter = { kind: 'compare', is: 'eq', left: own(1), right: int(0) };

  it('reads no more rows than its limit, from where a page left off, without a pause', () => {
    const after: Filter = { kind: 'compare', is: 'lt', left: own(2), right: int(2) };
    const gate = countingGate();
    const plan = {
      where: { kind: 'and', filters: [ofKind, after] } as Filter,
      orderBy: [by(2, true), by(0)],
      limit: 1,
    };
    const rows = indexed().rows(plan, [1, 3, 9001], { gate, onPause: () => expect.fail('it paused') });
    expect(rows.map(({ id }) => id)).to.deep.equal([8997, 8993, 8989]);
    expect(gate.asked).to.equal(3);
  });

  it('looks further when a row that it had picked moves back in the order', () => {
    const table = indexed();
    let isOpen = false;
    const gate = { ...countingGate(), admitsRow: () => isOpen };
    const onPause = () => {
      table.put([1, 1, 50_000]);
      isOpen = true;
    };
    const rows = table.rows({ where: ofKind, orderBy: [by(2), by(0)], limit: 1 }, [1, 2], { gate, onPause });
    expect(rows.map(({ id }) => id)).to.deep.equal([5, 9]);
  });
});

describe('a run through dimensions', () => {
  const world = new World(shopModel(true), 2);
  const [region, customer, order] = ['region', 'customer', 'order'].map((name) => world.table(name));
  const putCustomer = (id: number, rating: number) =>
    world.put(customer, [`c${id}`, id % 400, rating, 0, new Uint8Array()]);
  const rated: Filter = {
    kind: 'through',
    reference: 0,
    filter: { kind: 'compare', is: 'eq', left: own(2), right: { kind: 'param', param: 0, type: { kind: 'float' } } },
  };
  const count = (plan: Partial<GroupsPlan>, running: object) => {
    const whole: GroupsPlan = {
      kind: 'groups',
      table: order.index,
      groupBy: [],
      measures: [{ kind: 'count' }],
      ...plan,
    };
    return answerOf(compilePlan(world.store, whole), whole, { partitions: world.partitions, ...running });
  };
  before(() => {
    for (let id = 0; id < 400; id++) world.put(region, [id, `region ${id}`, null]);
    for (let id = 0; id < 5000; id++) putCustomer(id, id % 1000);
    for (let id = 0; id < 20_000; id++) world.put(order, [id, `c${id % 5000}`, id, 0, 0, null, null]);
  });

  it('groups by a far column that has more values than a byte', () => {
    const groups = count({ groupBy: [{ kind: 'column', path: [0, 0], column: 1 }] }, {});
    deepStrictEqual(
      new Map(groups),
      new Map(Array.from({ length: 400 }, (_, id) => [`region ${id}`, id < 200 ? 52 : 48])),
    );
  });

  it('starts from the few copies that pass a filter', () => {
    const reads = new Set<PropertyKey>();
    const { indexes } = world.store.tables[order.index];
    const { slotAt } = Object.getPrototypeOf(indexes[0]);
    indexes[0].slotAt = (position) => reads.add(position) && slotAt.call(indexes[0], position);
    expect(count({ where: rated }, { params: [7] })).to.deep.equal([[20]]);
    expect(reads.size).to.equal(20);
  });

  it('forgets what it knew of a copy that was fetched during a pause', () => {
    const slot = world.stripCopy(customer, ['c7', 0, 0, 0, null]);
    let isFetched = false;
    const admitsRow: Gate['admitsRow'] = (segment, row) => isFetched || segment.links[0].values[row] !== slot;
    const onPause = (pause: string) => {
      if (pause === 'blocked') putCustomer(7, 7);
      isFetched ||= pause === 'blocked';
    };
    expect(count({ where: rated }, { params: [7], gate: { ...countingGate(), admitsRow }, onPause })).to.deep.equal([
      [20],
    ]);
  });
});

describe('a partition with no segment for the children', () => {
  it('leads nowhere near the unlinked segments of partitions that the node only backs up', () => {
    const world = new World(shopModel(false), 2);
    const order = world.table('order');
    for (let id = 0; id < 9; id++) world.put(order, [id, null, 0, null, 0, null, null]);
    const [backedUp, led] = world.store.tables[order.index].segments;
    backedUp!.dropLinks();
    const hasCustomer: Filter = { kind: 'through', reference: 0, filter: { kind: 'and', filters: [] } };
    const filter: Filter = {
      kind: 'some',
      referrer: 0,
      filter: { kind: 'through', reference: 0, filter: hasCustomer },
    };
    const plan: GroupsPlan = {
      kind: 'groups',
      table: order.index,
      where: { kind: 'not', filter },
      groupBy: [],
      measures: [{ kind: 'count' }],
    };
    expect(answerOf(compilePlan(world.store, plan), plan, { partitions: [1] })).to.deep.equal([[led!.size]]);
  });
});

describe('a result that is too large', () => {
  it('is refused with a pointer to scan, though a limit can make it fit', () => {
    const table = new PlainTable({ text: t.text() }).fill(9, (id) => [`${id}`.padEnd(8_000_000)]);
    for (const action of [
      () => table.rows({}),
      () => table.rows({ orderBy: [by(0)] }),
      () => table.groups({ groupBy: [own(1)] }),
    ]) {
      expect(failureOf(action)).to.match(/^LIMIT_EXCEEDED: .*scan/);
    }
    expect(table.rows({ orderBy: [by(0, true)], limit: 0 }, [1])[0].id).to.equal(8);
  });
});
