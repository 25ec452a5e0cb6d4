import { GridError, messageOf } from '../base/errors.ts';
import { buildCheck } from '../plan/checks.ts';
import { settledModel } from '../schema/build-model.ts';
import { schemaFromJSON, type Schema } from '../schema/define.ts';
import { checkSubset } from '../schema/subset.ts';
import { describeValue } from '../schema/value-error.ts';
import type { Budget } from './cluster-link.ts';
import type { Link } from './link/link.ts';

/** Refuses what is not a schema, or has a check that no node could compile.  */
export function validateSchema(schema: Schema): void {
  if (typeof schema?.toJSON !== 'function' || !schema.model) {
    const cause = `expected a schema from defineSchema or schemaFromJSON, got ${describeValue(schema)}`;
    throw new GridError('INVALID_SCHEMA', cause);
  }
  for (const table of schema.model.tables) {
    for (const { name, where } of table.checks) {
      try {
        buildCheck(table, where);
      } catch (error) {
        throw new GridError('INVALID_SCHEMA', `${table.name}.checks.${name}: ${messageOf(error)}`, { cause: error });
      }
    }
  }
}

/** Gives a cluster with no schema this one. Returns the cluster's, of which `schema` must be a subset. */
export async function agreeSchema(link: Link, schema: Schema, budget: Budget): Promise<Schema> {
  const map = link.map.schema ? link.map : await link.proposeSchema(schema.toJSON(), budget);
  checkSubset(schema.model, settledModel(map.schema!));
  return schemaFromJSON(map.schema);
}

/** Undefined while the cluster has none. */
export async function clusterSchema(link: Link, budget: Budget): Promise<Schema | undefined> {
  const { schema } = link.map.schema ? link.map : await link.refreshMap(budget);
  return schema ? schemaFromJSON(schema) : undefined;
}
