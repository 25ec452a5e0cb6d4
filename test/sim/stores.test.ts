import { expect } from 'chai';
import { AcknowledgedWrites } from '../../sim/checkers/acknowledged.ts';
import { findLeftovers } from '../../sim/checkers/leftovers.ts';
import {
  findMisplacement,
  findStrayRows,
  findUnexpired,
  findWrongCopies,
  findWrongEntries,
} from '../../sim/checkers/stores.ts';
import { type Row, schemaOf, type Table } from '../../sim/workload/tables.ts';
import { ABORTED, MARK } from '../../src/partition/ledger.ts';
import { Replica } from '../../src/partition/replica.ts';
import { defineSchema, fact, t } from '../../src/schema/index.ts';
import type { Rows } from '../../src/storage/rows.ts';
import { Store } from '../../src/storage/store.ts';
import { hashCells } from '../../src/wire/hash.ts';
import { account, customer, ok, order, owner, region, session, tables, verdictOf } from './hand-made.ts';

const { model } = schemaOf(tables);

function write(rows: Rows, row: Row, stamp: number) {
  const { columns, key } = rows.table;
  const cells = columns.map(({ name }) => (({ tag: 1, n: 0, ...row }) as any)[name] ?? null);
  const slot = rows.find(cells, key);
  if (slot === 0) rows.insert(hashCells(cells, key), cells, stamp);
  else rows.overwrite(slot, cells, stamp);
}

/** One partition, led by `a` and backed up by `b`. */
function cluster(entry = {}, zones = ['x', 'y', 'x']) {
  const stores = new Map(['a', 'b', 'c'].map((id) => [id, new Store(model, 1)]));
  const members = [...stores.keys()].map((id, at) => ({ id, zone: zones[at], state: 'active' }));
  const map: any = { backups: 1, members, partitions: [{ leader: 'a', term: 1, inSync: ['a', 'b'], ...entry }] };
  const of = (id: string, table: Table) => stores.get(id)!.tables[model.tableByName.get(table.name)!.index];
  const store = (ids: string, table: Table, row: Row, stamp = 1) => {
    for (const id of ids) write(of(id, table).segmentFor(0), row, stamp);
  };
  const copy = (id: string, table: Table, row: Row) => write(of(id, table).copies, row, 1);
  return { map, stores, store, copy };
}

describe('the checkers of stores', () => {
  it('want copies to be exactly the current rows that facts reach', () => {
    const grid = cluster();
    const problem = () => findWrongCopies(grid)?.message;
    grid.store('ab', order, { id: 0, r0_id: 0 });
    expect(findWrongCopies(grid)?.checker).to.equal('foreign-keys');
    grid.store('ab', customer, { id: 0, r0_id: 1 });
    grid.store('ab', region, { id: 1 });
    grid.copy('a', customer, { id: 0, r0_id: 1 });
    expect(problem()).to.contain('lacks region(1)');
    grid.copy('a', region, { id: 1, tag: 7 });
    expect(problem()).to.contain('has region(1) as');
    grid.copy('a', region, { id: 1 });
    expect(problem()).to.equal(undefined);
    grid.copy('b', region, { id: 1 });
    expect(problem()).to.contain('node b has region(1), and should not');
  });

  it('want backups to equal their leaders, and other nodes to be empty', () => {
    const grid = cluster();
    const problem = () => findStrayRows(grid)?.message;
    grid.store('a', order, { id: 0 }, 5);
    expect(problem()).to.contain('node b lacks order(0)');
    grid.store('b', order, { id: 0 }, 4);
    expect(problem()).to.contain('at 4, not');
    grid.store('b', order, { id: 0 }, 5);
    expect(problem()).to.equal(undefined);
    grid.store('c', order, { id: 0 }, 5);
    expect(problem()).to.contain('node c has order(0)');
  });

  it('want a leader and backups in another zone, but no leader for a lost partition', () => {
    const problem = (grid: any, ...lost: number[]) => findMisplacement(grid, new Set(lost))?.message;
    expect(problem(cluster())).to.equal(undefined);
    expect(problem(cluster({ leader: null }))).to.contain('no leader');
    expect(problem(cluster({ inSync: ['a'] }))).to.contain('on 1 nodes, not 2');
    expect(problem(cluster({ inSync: ['a', 'gone'] }))).to.contain('is gone');
    expect(problem(cluster({ inSync: ['a', 'c'] }))).to.contain('another zone');
    expect(problem(cluster({}, ['x', 'x', 'x']))).to.equal(undefined);
    expect(problem(cluster(), 0)).to.contain('no copy left');
    const bereaved = cluster();
    bereaved.stores.delete('c');
    expect(problem(bereaved)).to.contain('members');
  });

  it('want expiring rows gone', () => {
    const grid = cluster();
    grid.store('ab', session, { id: 0 });
    expect(findUnexpired(grid)).to.equal(undefined);
    grid.store('ab', session, { id: 0, expiresAt: 1000 });
    expect(findUnexpired(grid)?.checker).to.equal('expiry');
    expect([findUnexpired(grid, 1), findUnexpired(grid, 2)?.checker]).to.deep.equal([undefined, 'expiry']);
  });

  it('want an entry for each unique value, and no other', () => {
    const user = fact({ columns: { id: t.int(), name: t.int().nullable() }, key: ['id'], unique: { name: ['name'] } });
    const store = new Store(defineSchema({ user }).model, 1);
    const [users, entries] = store.tables.map((table) => table.segmentFor(0));
    const verdict = () => findWrongEntries({ map: cluster().map, stores: new Map([['a', store]]) })?.checker;
    write(users, { id: 1, name: null }, 1);
    expect(verdict()).to.equal(undefined);
    write(users, { id: 2, name: 7 }, 1);
    expect(verdict()).to.equal('entries');
    write(entries, { id: 1, name: 7 }, 1);
    expect(verdict()).to.equal('entries');
    write(entries, { id: 2, name: 7 }, 2);
    expect(verdict()).to.equal(undefined);
    write(users, { id: 2, name: null }, 3);
    expect(verdict()).to.equal('entries');
  });

  it('want no lock, decision or pin left', () => {
    const [store, replica] = [new Store(model, 1), new Replica(0)];
    const problem = () => findLeftovers([{ id: 'a', store, replicas: [replica] }])?.message;
    replica.ledger.record([MARK.prepare, 'x', 0, 1, [[], [], [], []]]);
    expect(problem()).to.contain('the locks of x');
    replica.ledger.record([MARK.decide, 'x', 2, [1]]);
    expect(problem()).to.contain('the decision on x');
    replica.ledger.record([MARK.forget, ['x']]);
    replica.ledger.record([MARK.decide, 'y', ABORTED, []]);
    expect(problem()).to.equal(undefined);
    store.keeper.pin(0, 1);
    expect(problem()).to.contain('a pin');
  });
});

describe('the checker of acknowledged writes', () => {
  function acknowledging() {
    const grid = cluster();
    const checker = new AcknowledgedWrites();
    let time = 0;
    return (ids: string, table: Table, row: Row, stamp: number) => {
      grid.store(ids, table, row, stamp);
      return verdictOf(() => checker.check(ok(time++, time++, { kind: 'put', table, row }, row), row, grid));
    };
  }

  it('wants each on every in-sync node', () => {
    const acknowledge = acknowledging();
    expect(acknowledge('ab', owner, { id: 0, tag: 1, n: 1 }, 1)).to.equal('fine');
    expect(acknowledge('a', owner, { id: 0, tag: 2, n: 2 }, 2)).to.equal('no-lost-write');
  });

  it("wants a row's stamps to rise", () => {
    const acknowledge = acknowledging();
    expect(acknowledge('ab', order, { id: 0, tag: 1 }, 5)).to.equal('fine');
    expect(acknowledge('ab', order, { id: 0, tag: 2 }, 6)).to.equal('fine');
    expect(acknowledge('ab', order, { id: 0, tag: 3 }, 6)).to.equal('stamps');
  });

  it('wants a dimension write stamped above the facts that referred to it', () => {
    const acknowledge = acknowledging();
    expect(acknowledge('ab', account, { id: 0, r0_id: 0, tag: 1, n: 1 }, 50)).to.equal('fine');
    expect(acknowledge('ab', owner, { id: 0, tag: 2, n: 1 }, 40)).to.equal('stamps');
    expect(acknowledge('ab', owner, { id: 0, tag: 3, n: 2 }, 60)).to.equal('fine');
  });
});
