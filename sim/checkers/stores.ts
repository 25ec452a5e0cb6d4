import { type Cells, pickCells } from '../../src/schema/cell.ts';
import type { TableModel } from '../../src/schema/model.ts';
import type { Rows } from '../../src/storage/rows.ts';
import type { Store } from '../../src/storage/store.ts';
import type { ClusterMap } from '../../src/wire/cluster-map.ts';
import { Violation } from '../world/violation.ts';

/** The coordinator's map, and the store of each live node by id. */
export interface Holdings {
  readonly map: ClusterMap;
  readonly stores: ReadonlyMap<string, Store | undefined>;
}

interface Stored {
  readonly table: TableModel;
  readonly cells: Cells;
  readonly stamp: number;
}

type Named = Map<string, Stored>;

/** On a settled cluster: the first partition, if any, that lacks a leader or a backup, or has its backups badly placed. */
export function findMisplacement({ map, stores }: Holdings, lost: ReadonlySet<number>): Violation | undefined {
  const problem = (text: string): Violation => new Violation('recovery', text);
  const zones = new Map(map.members.map(({ id, zone }) => [id, zone]));
  if (
    map.members.length !== stores.size ||
    map.members.some(({ id, state }) => !stores.has(id) || state !== 'active')
  ) {
    return problem('the members are not the nodes that are running');
  }
  for (const [partition, { leader, inSync }] of map.partitions.entries()) {
    if (lost.has(partition)) {
      if (leader !== null)
        return new Violation('no-lost-write', `partition ${partition} has no copy left, yet a leader`);
      continue;
    }
    if (leader === null || !inSync.includes(leader)) return problem(`partition ${partition} has no leader`);
    if (!inSync.every((id) => stores.has(id))) return problem(`partition ${partition} counts on a node that is gone`);
    const wanted = Math.min(map.backups + 1, stores.size);
    if (inSync.length !== wanted) return problem(`partition ${partition} is on ${inSync.length} nodes, not ${wanted}`);
    if (wanted > 1 && new Set(zones.values()).size > 1 && inSync.every((id) => zones.get(id) === zones.get(leader))) {
      return problem(`partition ${partition} has no backup in another zone`);
    }
  }
  return undefined;
}

/** On a quiet cluster: a backup that differs from its leader, or rows left on a node that no longer has the partition. */
export function findStrayRows({ map, stores }: Holdings): Violation | undefined {
  for (const [partition, { leader, inSync }] of map.partitions.entries()) {
    if (leader === null) continue;
    const led = rowsIn(stores.get(leader), partition);
    for (const [id, store] of stores) {
      if (id === leader) continue;
      const difference = differ(rowsIn(store, partition), inSync.includes(id) ? led : new Map(), true);
      if (difference !== undefined)
        return new Violation('recovery', `in partition ${partition}, node ${id} ${difference}`);
    }
  }
  return undefined;
}

/** On a quiet cluster: a reference to no row, or a node whose copies are not exactly what its facts reach. */
export function findWrongCopies({ map, stores }: Holdings): Violation | undefined {
  const partitions = map.partitions.map(({ leader }, partition) => rowsIn(stores.get(leader!), partition));
  const truth: Named = new Map(partitions.flatMap((rows) => [...rows]));
  for (const [name, row] of truth) {
    const missing = targetsOf(row).find((target) => !truth.has(target));
    if (missing !== undefined)
      return new Violation('foreign-keys', `${name} refers to ${missing}, which does not exist`);
  }
  for (const [id, store] of stores) {
    const led = partitions.flatMap((rows, partition) =>
      map.partitions[partition].leader === id ? [...rows.values()] : [],
    );
    const reached: Named = new Map();
    const frontier = led.filter(({ table }) => table.kind === 'fact');
    for (const row of frontier) {
      for (const name of targetsOf(row)) {
        const target = truth.get(name)!;
        if (target.table.kind === 'fact' || reached.has(name)) continue;
        reached.set(name, target);
        frontier.push(target);
      }
    }
    const difference = differ(named(store?.tables.map(({ copies }) => copies) ?? []), reached, false);
    if (difference !== undefined) return new Violation('minimal-copies', `among its copies, node ${id} ${difference}`);
  }
  return undefined;
}

/** On a quiet cluster: a hidden table of unique values or of keys that does not list exactly its table's rows. */
export function findWrongEntries({ map, stores }: Holdings): Violation | undefined {
  const leaders = map.partitions.map(({ leader }) => stores.get(leader!)!);
  const rowsOf = ({ index }: TableModel): Cells[] =>
    leaders.flatMap((store, partition) => {
      const segment = store.tables[index].segments[partition];
      return segment === undefined ? [] : Array.from(segment.liveSlots(), (slot) => segment.read(slot));
    });
  for (const entries of leaders[0].schema.tables.flatMap(({ entryTables }) => entryTables)) {
    const { table, columns } = entries.origin!;
    const needed = rowsOf(table)
      .map((row) => pickCells(row, columns))
      .filter((entry) => !pickCells(entry, entries.key).includes(null));
    const [wanted, actual] = [needed, rowsOf(entries)].map((rows) => rows.map(String).toSorted().join('; '));
    if (wanted !== actual) return new Violation('entries', `${entries.name} has [${actual}], not [${wanted}]`);
  }
  return undefined;
}

/** A row that is still there, though it is to expire before the wall time `dueBy`. */
export function findUnexpired({ map, stores }: Holdings, dueBy: number = Infinity): Violation | undefined {
  for (const [partition, { leader }] of map.partitions.entries()) {
    const segments = stores.get(leader!)?.segmentsOf(partition) ?? [];
    const expiring = segments.filter(({ table }) => table.ttlColumn !== undefined);
    for (const [name, { table, cells }] of named(expiring)) {
      const expires = cells[table.ttlColumn!];
      if (expires !== null && Number(expires) < dueBy * 1000) return new Violation('expiry', `${name} has not expired`);
    }
  }
  return undefined;
}

function rowsIn(store: Store | undefined, partition: number): Named {
  return named(store?.segmentsOf(partition) ?? []);
}

function named(sets: readonly Rows[]): Named {
  const all: Named = new Map();
  for (const rows of sets) {
    const { table } = rows;
    for (const slot of rows.liveSlots()) {
      const cells = rows.read(slot);
      all.set(nameOf(table, pickCells(cells, table.key)), { table, cells, stamp: rows.stamps.values[slot] });
    }
  }
  return all;
}

function nameOf(table: TableModel, key: Cells): string {
  return `${table.name}(${key.join()})`;
}

function targetsOf({ table, cells }: Stored): string[] {
  return table.references.flatMap(({ to, columns }) => {
    const key = pickCells(cells, columns);
    return key.includes(null) ? [] : [nameOf(to, key)];
  });
}

function differ(actual: Named, wanted: Named, withStamps: boolean): string | undefined {
  const text = ({ cells, stamp }: Stored): string => `[${cells.join()}]${withStamps ? ` at ${stamp}` : ''}`;
  for (const [name, row] of wanted) {
    const found = actual.get(name);
    if (found === undefined) return `lacks ${name}`;
    const isSame =
      found.cells.every((cell, at) => cell === row.cells[at]) && (!withStamps || found.stamp === row.stamp);
    if (!isSame) return `has ${name} as ${text(found)}, not ${text(row)}`;
  }
  for (const name of actual.keys()) if (!wanted.has(name)) return `has ${name}, and should not`;
  return undefined;
}
