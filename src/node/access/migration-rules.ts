import { cascadeReach } from '../../schema/cascades.ts';
import { schemaFromJSON } from '../../schema/define.ts';
import type { SchemaJSON, TableJSON } from '../../schema/json.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import type { Begin, MigrateOrder } from '../../wire/migrations.ts';
import type { Rights } from '../../wire/rights.ts';
import type { Asker } from './asker.ts';
import { unmarked } from './marks.ts';

const WITHHELD = 'the cause is shown to the one who asked, and to those who may read every table';

/** Gives the order as the node is to run it. */
export function admitMigration(asker: Asker, order: MigrateOrder): MigrateOrder {
  const { rights } = asker;
  if (order.kind !== 'begin' && order.kind !== 'await') rights.requireAdmin("do a migration's own steps");
  rights.requireSome('admin', 'change the schema');
  if (order.kind !== 'begin') return order;
  // A node begins no migration from another version than its own.
  if (!rights.isAdmin && order.version === asker.schema.version) checkChanges(asker, order);
  return { ...order, id: asker.marked(order.id) };
}

function checkChanges({ rights, schema, map }: Asker, { schema: proposed, renames }: Begin): void {
  // Only a restore brings one, and it changes what any table says of its past.
  if (proposed.layout !== undefined) rights.requireAdmin("take on a backup's past");
  const [before, after] = [map.schema!, proposed].map(tablesByName);
  const requireAdmin = (name: string): void => rights.requireOn('admin', schema.tableByName.get(name) ?? { name });
  for (const name of new Set([...before.keys(), ...after.keys()])) {
    const [old, next] = [before.get(name), after.get(name)];
    if (isSame(old, next)) continue;
    requireAdmin(name);
    const added = next?.references?.filter((reference) => !old?.references?.some((each) => isSame(each, reference)));
    // A reference stops its target's deletes, and tells which of its keys exist.
    for (const { to } of added ?? []) requireAdmin(to);
    // Rows that begin to expire, or to go with their target, take others along. A table that goes may be a renamed one.
    const mayLoseRows =
      next === undefined || next.ttl !== undefined || added?.some(({ onDelete }) => onDelete === 'cascade');
    if (old !== undefined && mayLoseRows)
      for (const each of cascadeReach(schema.tableByName.get(name)!)) rights.requireOn('write', each);
  }
  for (const [from, to] of Object.entries(renames)) {
    const [table, column] = from.split('.');
    requireAdmin(table);
    // A table that has the new name is dropped, though its definition may be just the same.
    if (column === undefined) requireAdmin(to);
  }
}

/** Written the one way that a schema writes itself, so that equal tables have equal JSON. */
function tablesByName(schema: SchemaJSON): Map<string, TableJSON> {
  return new Map(
    schemaFromJSON(schema)
      .toJSON()
      .tables.map((table) => [table.name, table]),
  );
}

function isSame(left: unknown, right: unknown): boolean {
  return JSON.stringify(left) === JSON.stringify(right);
}

/** The map keeps why recent migrations failed, and that names a row. */
export function mapShownTo(rights: Rights, map: ClusterMap): ClusterMap {
  const layout = map.schema?.layout;
  if (layout === undefined || rights.holder === undefined) return map;
  const outcomes = layout.outcomes.map(({ id, failure }) => {
    const own = unmarked(rights, id);
    const isShown = failure === null || own !== undefined || rights.readsEverything;
    return { id: own ?? id, failure: isShown ? failure : ([failure[0], WITHHELD] as const) };
  });
  return { ...map, schema: { ...map.schema!, layout: { ...layout, outcomes } } };
}
