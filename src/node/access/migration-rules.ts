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
  const [before, after] = [map.schema!, proposed].map(tablesByName);
  const requireAdmin = (name: string): void => rights.require('admin', schema.tableByName.get(name) ?? { name });
  for (const name of new Set([...before.keys(), ...after.keys()])) {
    const [old, next] = [before.get(name), after.get(name)];
    if (isSame(old, next)) continue;
    requireAdmin(name);
    // Rows that begin to expire take others along, and a table that goes may come back under another name.
    if (old !== undefined && (next === undefined || next.ttl !== undefined))
      for (const each of cascadeReach(schema.tableByName.get(name)!)) rights.require('write', each);
    // A reference stops its target's deletes, and tells which of its keys exist.
    for (const reference of next?.references ?? [])
      if (!old?.references?.some((each) => isSame(each, reference))) requireAdmin(reference.to);
  }
  for (const from of Object.keys(renames)) requireAdmin(from.split('.')[0]);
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
