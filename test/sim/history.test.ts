import { expect } from 'chai';
import fc from 'fast-check';
import { checkCounter } from '../../sim/checkers/counters.ts';
import { checkHistory } from '../../sim/checkers/history.ts';
import { findDeadEnd, IMPOSSIBLE, type Operation, type State } from '../../sim/checkers/linearize.ts';
import { checkOnlyHeartbeats } from '../../sim/checkers/traffic.ts';
import type { Action, Call } from '../../sim/workload/calls.ts';
import type { Row, Table } from '../../sim/workload/tables.ts';
import { WALL_START } from '../../sim/world/process.ts';
import { account, customer, failed, line, ok, order, orderCustomer, session, verdictOf } from './hand-made.ts';

const judge = (...calls: Call[]) => verdictOf(() => checkHistory(calls, 0));
const row = (tag: number, rest: Row = {}) => ({ id: 0, r0_id: null, tag, n: 0, ...rest });
const put = (table: Table, stored: Row): Action => ({ kind: 'put', table, row: stored });
const stores = (start: number, table: Table, stored: Row) => ok(start, start + 1, put(table, stored), stored);
const get = (table: Table, joins = [] as any[]): Action => ({ kind: 'get', table, keys: [{ id: 0 }], joins });
const sees = (start: number, table: Table, seen: Row | undefined) => ok(start, start + 1, get(table), seen);
const remove = (table: Table): Action => ({ kind: 'delete', table, row: { id: 0 } });
const increment = (table: Table, tag: number): Action => ({
  kind: 'update',
  table,
  row: { id: 0 },
  patch: { set: { tag }, add: 1 },
});
const withCustomer = [{ reference: orderCustomer, back: false, joins: [] }];
const withOrders = [{ reference: orderCustomer, back: true, joins: [] }];
const placed = row(5, { r0_id: 0 });

describe('the checker of histories', () => {
  it('lets a read during a write see either version, but never the old after the new', () => {
    const before = [stores(0, order, row(1)), ok(10, 20, put(order, row(2)), row(2))];
    expect(judge(...before, sees(11, order, row(1)), sees(13, order, row(2)))).to.equal('fine');
    expect(judge(...before, sees(11, order, row(2)), sees(13, order, row(1)))).to.equal('linearizable');
    expect(judge(...before, sees(21, order, row(1)))).to.equal('linearizable');
    expect(judge(...before, sees(21, order, undefined))).to.equal('linearizable');
  });

  it('takes UNAVAILABLE as not applied, and OUTCOME_UNKNOWN as applied at any later time or never', () => {
    const history = (code: string, ...tags: number[]) =>
      judge(
        stores(0, order, row(1)),
        failed(2, 3, put(order, row(2)), code),
        ...tags.map((tag, at) => sees(10 + 2 * at, order, row(tag))),
      );
    expect(history('UNAVAILABLE', 1)).to.equal('fine');
    expect(history('UNAVAILABLE', 2)).to.equal('linearizable');
    expect(history('OUTCOME_UNKNOWN', 1, 1)).to.equal('fine');
    expect(history('OUTCOME_UNKNOWN', 1, 2)).to.equal('fine');
    expect(history('OUTCOME_UNKNOWN', 2, 1)).to.equal('linearizable');
  });

  it('sees an increment applied twice, and two conditional writes that both won', () => {
    const first = stores(0, order, row(1));
    expect(judge(first, ok(2, 3, increment(order, 2), row(2, { n: 1 })))).to.equal('fine');
    expect(judge(first, ok(2, 3, increment(order, 2), row(2, { n: 2 })))).to.equal('linearizable');
    const swap = (tag: number) => ({ ...increment(order, tag), when: { tag: 1 } }) as Action;
    const won = ok(2, 5, swap(2), row(2, { n: 1 }));
    expect(judge(first, won, failed(2, 5, swap(3), 'PRECONDITION_FAILED'))).to.equal('fine');
    expect(judge(first, won, ok(2, 5, swap(3), row(3, { n: 2 })))).to.equal('linearizable');
    expect(judge(first, failed(2, 5, swap(3), 'PRECONDITION_FAILED'))).to.equal('linearizable');
  });

  it('sees a stale row, and a missing one, in a join', () => {
    const before = [stores(0, customer, row(1)), stores(2, order, placed), stores(4, customer, row(2))];
    const joined = (r0: unknown) => ok(10, 11, get(order, withCustomer), { ...placed, r0 });
    expect(judge(...before, joined(row(2)))).to.equal('fine');
    expect(judge(...before, joined(row(1)))).to.equal('linearizable');
    expect(judge(...before, joined(null))).to.equal('local-joins');
  });

  it('sees a fact left out of, or twice in, a list', () => {
    const before = [stores(0, customer, row(1)), stores(2, order, placed)];
    const listed = (order_r0: Row[]) => ok(10, 11, get(customer, withOrders), { ...row(1), order_r0 });
    expect(judge(...before, listed([placed]))).to.equal('fine');
    expect(judge(...before, listed([]))).to.equal('linearizable');
    expect(judge(...before, listed([placed, placed]))).to.equal('each-row-once');
    expect(judge(...before, ok(10, 11, { kind: 'census', table: order }, [{ id: 0, rows: 2, tag: 5 }]))).to.equal(
      'each-row-once',
    );
    expect(judge(ok(0, 1, { kind: 'count', table: account }, 2))).to.equal('fine');
    expect(judge(ok(0, 1, { kind: 'count', table: account }, 3))).to.equal('each-row-once');
  });

  it('sees a reference to a row that was gone, and a delete of a row that was referred to', () => {
    const exists = stores(0, customer, row(1));
    expect(judge(exists, ok(2, 3, remove(customer), true), stores(4, order, placed))).to.equal('foreign-keys');
    expect(judge(exists, stores(2, order, placed), ok(4, 5, remove(customer), true))).to.equal('foreign-keys');
  });

  it('wants MISSING_REFERENCE and STILL_REFERENCED to be true at some moment of the call', () => {
    const exists = ok(0, 5, put(customer, row(1)), row(1));
    expect(judge(exists, failed(4, 7, put(order, placed), 'MISSING_REFERENCE'))).to.equal('fine');
    expect(judge(exists, failed(6, 7, put(order, placed), 'MISSING_REFERENCE'))).to.equal('foreign-keys');
    const referred = [exists, stores(6, order, placed), ok(10, 15, remove(order), true)];
    expect(judge(...referred, failed(14, 17, remove(customer), 'STILL_REFERENCED'))).to.equal('fine');
    expect(judge(...referred, failed(16, 17, remove(customer), 'STILL_REFERENCED'))).to.equal('foreign-keys');
  });

  it('wants a cascade to take the children', () => {
    const child = { id: 0, no: 0, tag: 2, n: 0 };
    const before = [stores(0, order, row(1)), stores(2, line, child), ok(4, 5, remove(order), true)];
    const lines = (rows: Row[]) => ok(6, 7, { kind: 'find', table: line, where: {}, joins: [] }, rows);
    expect(judge(...before, lines([]))).to.equal('fine');
    expect(judge(...before, lines([child]))).to.equal('linearizable');
  });

  it('holds a failed bulk write to what it says it stored', () => {
    const bulk: Action = { kind: 'putMany', table: order, rows: [row(1), row(2, { id: 1, r0_id: 1 })] };
    const history = (says: string) => judge(failed(0, 1, bulk, 'MISSING_REFERENCE', says), sees(2, order, row(1)));
    expect(history('1 row was stored')).to.equal('fine');
    expect(history('Nothing was stored')).to.equal('linearizable');
  });

  it('lets a row expire, but not early, and not come back', () => {
    const stored = { id: 0, tag: 1, n: 0, expiresAt: new Date(WALL_START + 100) };
    const first = stores(0, session, stored);
    expect(judge(first, sees(101, session, undefined))).to.equal('fine');
    expect(judge(first, sees(90, session, undefined))).to.equal('linearizable');
    expect(judge(first, sees(101, session, undefined), sees(103, session, stored))).to.equal('linearizable');
  });

  it('objects to an error that a valid call cannot earn', () => {
    expect(judge(failed(0, 1, put(order, row(1)), 'INVALID_ROW'))).to.equal('exception');
    expect(judge(failed(0, 1, get(order), 'OUTCOME_UNKNOWN'))).to.equal('exception');
  });

  it('agrees with trying every order', () => {
    const operation = fc
      .record({
        start: fc.nat(12),
        length: fc.nat(6),
        value: fc.nat(2),
        does: fc.constantFrom('read', 'set', 'add', 'maybe', 'unknown'),
      })
      .map(({ start, length, value, does }) => {
        const n = (state: State) => (state?.n as number) ?? 0;
        const step = (state: State) => {
          if (does === 'read') return n(state) === value ? state : IMPOSSIBLE;
          return { n: does === 'set' ? value : n(state) + 1 };
        };
        const kind = does === 'read' ? does : does === 'set' || does === 'add' ? 'write' : 'maybe';
        return { start, end: does === 'unknown' ? Infinity : start + length, kind, step } as Operation;
      });
    const fits = (rest: Operation[], state: State): boolean =>
      rest.length === 0 ||
      rest.some((next) => {
        if (rest.some(({ end }) => end < next.start)) return false;
        const others = rest.filter((other) => other !== next);
        const after = next.step(state);
        return (after !== IMPOSSIBLE && fits(others, after)) || (next.kind === 'maybe' && fits(others, state));
      });
    const verdicts = new Set<boolean>();
    const property = fc.property(fc.array(operation, { maxLength: 7 }), (operations) => {
      const expected = fits(operations, undefined);
      verdicts.add(expected);
      expect(findDeadEnd(operations) === undefined).to.equal(expected);
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
    expect(verdicts.size).to.equal(2);
  });
});

describe('the checker of counters', () => {
  it('bounds a counter by its acknowledged increments and those in doubt', () => {
    const calls = [
      ok(0, 1, increment(account, 1), {}),
      failed(2, 3, increment(account, 2), 'OUTCOME_UNKNOWN'),
      failed(4, 5, increment(account, 3), 'UNAVAILABLE'),
    ];
    const lasts = [undefined, ...[0, 1, 2, 3].map((n) => row(1, { n }))];
    expect(lasts.map((last) => verdictOf(() => checkCounter(calls, account, { id: 0 }, last)))).to.deep.equal([
      'no-lost-write',
      'no-lost-write',
      'fine',
      'fine',
      'exactly-once',
    ]);
  });
});

describe('the checker of traffic', () => {
  it('objects to more frames than heartbeats, to a larger one, and to a new pair of nodes', () => {
    const during = (pair: string, sizes: number[]) =>
      verdictOf(() => checkOnlyHeartbeats(new Map([['a to b', [40, 17]]]), new Map([[pair, sizes]])));
    expect(during('a to b', [40])).to.equal('fine');
    expect(during('a to b', [40, 17, 17])).to.equal('local-joins');
    expect(during('a to b', [70])).to.equal('local-joins');
    expect(during('a to c', [17])).to.equal('local-joins');
  });
});
