import { GridError } from '../base/errors.ts';
import { arrange } from './arrange.ts';
import { declaredModel, settledModel } from './build-model.ts';
import { deleteNeedsTransaction } from './cascades.ts';
import { differences, type SchemaChange } from './differences.ts';
import type { SchemaJSON } from './json.ts';
import {
  type ColumnLayout,
  firstLayout,
  type MigrationOutcome,
  NOT_YET,
  type Positions,
  type TableLayout,
} from './layout.ts';
import type { TableModel } from './model.ts';
import { nextPositions, withGaps, withNullColumns } from './next-positions.ts';
import { SCHEMA_LIMITS } from './reading.ts';
import { FormerNames, type Renames } from './renames.ts';
import { isUsersTable } from './standing.ts';
import { lapsedClaims } from './subset.ts';
import { refersAcrossPartitions } from './table-groups.ts';
import { modelToJSON } from './to-json.ts';

const OUTCOMES_KEPT = 16;
/** What has been dropped keeps its position, so a table may have this many times more positions than things. */
const POSITIONS_PER_THING = 2;

/** The way from a cluster's schema to another. */
export class Migration {
  /** Empty if the cluster has the schema already. */
  readonly changes: readonly SchemaChange[];
  /** It would change nothing, not even what is remembered of the past. */
  readonly isEmpty: boolean;
  private readonly present: SchemaJSON;
  private readonly target: SchemaJSON;
  private readonly positions: Positions;

  /**
   * `now`, in ms, is what stored rows get in a new column that defaults to it. A `target` with a layout is for rows that
   * will be restored, whose past the cluster takes on. Throws INVALID_SCHEMA.
   */
  constructor(present: SchemaJSON, target: SchemaJSON, renames: Renames, now: number) {
    const [before, declared] = [settledModel(present), declaredModel(target)];
    const layout = present.layout ?? firstLayout(before);
    const positions = nextPositions(before, layout, declared, new FormerNames(before, declared, renames), now);
    this.present = { ...present, layout };
    this.target = modelToJSON(declared);
    const after = arrange(declared, positions, layout.version);
    after.stored.forEach(checkRoom);
    const tables = positions.tables.map((table, at) => withPast(table, before.stored.at(at), after.stored[at]));
    const inherited = tables.map((table) => withPastOf(table, target.layout));
    this.positions = { ...positions, tables: inherited };
    this.changes = differences(before, after);
    this.isEmpty = this.changes.length === 0 && inherited.every((table, at) => table === tables[at]);
  }

  /** Throws SCHEMA_MISMATCH if it drops anything. */
  refuseDrops(): void {
    const drops = this.changes.filter(({ action }) => action === 'drop').map(({ description }) => description);
    if (drops.length === 0) return;
    const remedy = 'to consent, pass allowDrop (--allow-drop); for what has only been renamed, pass renames (--rename)';
    throw new GridError(
      'SCHEMA_MISMATCH',
      `nothing was changed, as the new schema would ${drops.join('; ')}: ${remedy}`,
    );
  }

  /** The cluster's schema while the migration is under way. No other may be. */
  begun(id: string): SchemaJSON {
    const { present, target, positions } = this;
    const layout = present.layout!;
    const pending = { id, schema: target, positions };
    return { ...present, layout: { ...layout, ...withGaps(layout, positions), version: layout.version + 1, pending } };
  }
}

/** The schema once its pending migration has taken effect, at a stamp above every write of the earlier version. */
export function published(schema: SchemaJSON, stamp: number): SchemaJSON {
  const { schema: target, positions } = schema.layout!.pending!;
  const tables = positions.tables.map((table): TableLayout => {
    const shorterHistory = table.shorterHistory?.map((each) =>
      each.until === NOT_YET ? { ...each, until: stamp } : each,
    );
    return shorterHistory === undefined ? table : { ...table, shorterHistory };
  });
  return ended(schema, target, { ...positions, tables }, null);
}

/** The schema as it was before its pending migration, which leaves only gaps behind. */
export function withdrawn(schema: SchemaJSON, failure: NonNullable<MigrationOutcome['failure']>): SchemaJSON {
  return ended(schema, schema, schema.layout!, failure);
}

function ended(
  { layout }: SchemaJSON,
  { format, tables }: SchemaJSON,
  positions: Positions,
  failure: MigrationOutcome['failure'],
): SchemaJSON {
  const outcomes = [...layout!.outcomes, { id: layout!.pending!.id, failure }].slice(-OUTCOMES_KEPT);
  return { format, tables, layout: { ...withNullColumns(positions), version: layout!.version + 1, outcomes } };
}

/** Adds what must be remembered of how a table was. */
function withPast(layout: TableLayout, old: TableModel | undefined, table: TableModel): TableLayout {
  if (old === undefined || !isUsersTable(table)) return layout;
  const formerClaims = [...new Set([...old.formerClaims, ...lapsedClaims(old, table)])];
  const [keptMs, keepMs] = [old.history?.keepMs ?? 0, table.history?.keepMs ?? 0];
  const shorterHistory = [
    ...(old.history?.shorter ?? []),
    ...(keepMs > keptMs ? [{ until: NOT_YET, keepMs: keptMs }] : []),
  ];
  return {
    ...layout,
    ...(formerClaims.length > 0 && { formerClaims }),
    ...(shorterHistory.length > 0 && { shorterHistory }),
    ...(routeOf(old) !== routeOf(table) && { wasRerouted: true }),
  };
}

/** A backup's history may begin late, and have nulls in what is required now. The same table if it says no more. */
function withPastOf(table: TableLayout, backup: Positions | undefined): TableLayout {
  const source = backup?.tables.find(({ name }) => name !== null && name === table.name);
  const own = table.shorterHistory ?? [];
  const limits = (source?.shorterHistory ?? [])
    .map(({ until, keepMs }) => ({ until: Number(until), keepMs: Number(keepMs) }))
    .filter(({ until, keepMs }) => !own.some((each) => each.until >= until && each.keepMs <= keepMs));
  const hadNulls = ({ name, wasNullable }: ColumnLayout): boolean =>
    wasNullable !== true && source?.columns.some((each) => each.name === name && each.wasNullable) === true;
  if (limits.length === 0 && !table.columns.some(hadNulls)) return table;
  const columns = table.columns.map((column) => (hadNulls(column) ? { ...column, wasNullable: true } : column));
  return { ...table, columns, shorterHistory: [...own, ...limits] };
}

/** What decides whether a write to the table, or of the children nested in its rows, needs a transaction. */
function routeOf(table: TableModel): string {
  const nested = new Set([table]);
  for (const { kind, referrers } of nested) if (kind === 'fact') for (const { from } of referrers) nested.add(from);
  const entries = [...nested].flatMap(({ entryTables }) => entryTables.map(({ index }) => index));
  return `${deleteNeedsTransaction(table)} ${refersAcrossPartitions(table)} ${entries.join()}`;
}

function checkRoom(table: TableModel): void {
  for (const part of ['columns', 'references'] as const) {
    const most = POSITIONS_PER_THING * SCHEMA_LIMITS[part];
    if (table[part].length <= most) continue;
    const cause = `it has had more than ${most} ${part}, counting those that were dropped; copy its rows to a new table`;
    throw new GridError('LIMIT_EXCEEDED', `${table.name}: ${cause}`);
  }
}
