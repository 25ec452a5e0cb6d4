import { customRandom, urlAlphabet } from 'nanoid';
import { GridError } from '../base/errors.ts';
import { checkOptionNames } from '../base/options.ts';
import type { Schema } from '../schema/define.ts';
import type { SchemaChange } from '../schema/differences.ts';
import type { SchemaJSON } from '../schema/json.ts';
import { layoutVersion } from '../schema/layout.ts';
import { Migration } from '../schema/migration.ts';
import { readFlag } from '../schema/reading.ts';
import { type Await, type Begin, MIGRATION_PARTITION } from '../wire/migrations.ts';
import { ASK } from '../wire/requests.ts';
import { validateSchema } from './agree-schema.ts';
import type { MigrateOptions, MigrationReport } from './api-migrate.ts';
import type { CallOptions } from './cluster-link.ts';
import { hasCode } from './link/call-error.ts';
import type { Link } from './link/link.ts';

const OPTIONS = ['dryRun', 'allowDrop', 'renames', 'signal', 'timeoutMs'];
const ID_LENGTH = 21;
/** For how long a node may hold back its answer. */
const LONGEST_POLL_MS = 600;
const CATCH_UP_MS = 1000;

/** Changes the schema of a cluster that has one. Another's migration is waited for, and may leave nothing to do. */
export async function migrate(link: Link, schema: Schema, options: MigrateOptions = {}): Promise<MigrationReport> {
  checkOptionNames('migrate', options, OPTIONS);
  validateSchema(schema);
  return migrateTo(link, () => schema.toJSON(), options);
}

/** Has the cluster learn what a backup's own migrations left in its history. Returns whether it had anything to learn. */
export async function inheritPast(link: Link, { layout }: SchemaJSON, options: CallOptions): Promise<boolean> {
  const targetOf = (present: SchemaJSON): SchemaJSON => ({ ...present, layout: layout! });
  const present = link.map.schema!;
  if (layout === undefined || new Migration(present, targetOf(present), {}, 0).isEmpty) return false;
  await migrateTo(link, targetOf, options);
  return true;
}

async function migrateTo(
  link: Link,
  targetOf: (present: SchemaJSON) => SchemaJSON,
  options: MigrateOptions,
): Promise<MigrationReport> {
  const { renames = {} } = options;
  const [dryRun, allowDrop] = [readFlag('dryRun', options.dryRun), readFlag('allowDrop', options.allowDrop)];
  const id = customRandom(urlAlphabet, ID_LENGTH, (count) => link.host.random.bytes(count))();
  let sent: readonly SchemaChange[] | undefined;
  const ask = async (order: Begin | Await): Promise<void> => {
    const { deadline, signal } = link.budget(options);
    try {
      await link.migrate(MIGRATION_PARTITION, order, { deadline: deadline + LONGEST_POLL_MS, signal });
    } catch (error) {
      if (sent === undefined || !hasCode(error, 'UNAVAILABLE')) throw error;
      const message = `the migration may go on without this call; repeat it to find out (${error.message})`;
      throw new GridError('OUTCOME_UNKNOWN', message, { cause: error });
    }
  };

  await link.refreshMap(link.budget(options));
  // Only the node that ends migrations is certain to know of the last.
  if (!dryRun) await ask({ kind: 'await', version: -1 });
  for (;;) {
    const present = link.map.schema!;
    const version = layoutVersion(present);
    const outcome = present.layout?.outcomes.find((each) => each.id === id);
    if (outcome?.failure) throw new GridError(outcome.failure[0], `the schema was not changed: ${outcome.failure[1]}`);
    if (outcome !== undefined) return catchUp(link, { changes: sent!, applied: true });
    if (present.layout?.pending !== undefined && !dryRun) {
      await ask({ kind: 'await', version });
      continue;
    }
    const schema = targetOf(present);
    const migration = new Migration(present, schema, renames, link.host.clock.now());
    const { changes } = migration;
    if (dryRun || migration.isEmpty) return { changes, applied: false };
    if (!allowDrop) migration.refuseDrops();
    if (link.writeRefusal !== undefined) throw new GridError('READ_ONLY', link.writeRefusal);
    const lost = link.map.partitions.findIndex(({ leader }) => leader === null);
    if (lost >= 0) throw new GridError('UNAVAILABLE', `the schema was not changed: partition ${lost} has no leader`);
    sent = changes;
    await ask({ kind: 'begin', version, id, schema, renames, allowDrop });
  }
}

/** A node reads the map before it answers a client that has a newer one. Whoever connects next then meets the schema. */
async function catchUp(link: Link, report: MigrationReport): Promise<MigrationReport> {
  const budget = link.budget({ timeoutMs: CATCH_UP_MS });
  await Promise.allSettled(link.map.members.map(({ id }) => link.askNode(ASK.status, id, budget)));
  return report;
}
