import { GridError } from '../../base/errors.ts';
import { routeKeyReader } from '../../client/code/procedure-calls.ts';
import type { GetShape } from '../../client/reads/shapes.ts';
import { TableShapes } from '../../client/reads/table-shapes.ts';
import { EditBuilder } from '../../client/writes/edits.ts';
import { Level } from '../../client/writes/nesting.ts';
import { type RowDecoder, rowDecoder, type RowEncoder, rowEncoder } from '../../client/writes/row-encoder.ts';
import type { CompiledPlan } from '../../engine/contract.ts';
import type { Projection } from '../../plan/projection.ts';
import type { Step } from '../../plan/step.ts';
import { columnsView, type TableView, tableViews } from '../../plan/view.ts';
import { Binding } from '../../schema/binding.ts';
import { sameList, shareCells } from '../../schema/build-references.ts';
import type { Cells } from '../../schema/cell.ts';
import { type Schema, schemaFromJSON } from '../../schema/define.ts';
import type { TableModel } from '../../schema/model.ts';
import type { Route } from '../../wire/code.ts';
import type { Serving } from '../serving.ts';

/** Turns a row's cells into the answer to a `get` that joins nothing, which needs no plan. */
interface PlainRead {
  readonly columns: readonly number[];
  readonly decode: RowDecoder;
}

/** One table under a module's names, with the typed API's converters and plans. It lasts for one version of the schema. */
export class BoundTable {
  readonly view: TableView;
  /** The node's own model of it. */
  readonly stored: TableModel;
  readonly shapes: TableShapes;
  readonly level: Level;
  readonly encodePut: RowEncoder;
  readonly encodeUpsert: RowEncoder;
  readonly edits: EditBuilder;
  /** The columns that the module does not know, which a `put` keeps. */
  readonly unknown: readonly number[];
  readonly route: Route;
  readonly partitionPositions: readonly number[];
  readonly readPartitionKey: (key: unknown) => Cells;
  private readonly node: Serving;
  private readonly plans: WeakMap<Step, CompiledPlan> = new WeakMap();
  private readonly plainReads: WeakMap<object, PlainRead | null> = new WeakMap();
  private readonly neighbours: (boolean | undefined)[] = [];

  constructor(node: Serving, view: TableView) {
    const { table } = view;
    const known = view.columns.map(({ index }) => index);
    this.node = node;
    this.view = view;
    this.stored = node.store.schema.stored[table.index];
    this.shapes = new TableShapes(view);
    this.level = new Level(view);
    this.encodePut = rowEncoder(view, { keepsUnknown: true });
    this.encodeUpsert = rowEncoder(view, {});
    this.edits = new EditBuilder(view);
    this.unknown = [...table.columns.keys()].filter((at) => !known.includes(at));
    const columns = table.partitionBy.map((at) => table.columns[at]);
    this.route = {
      table: table.name,
      columns: columns.map(({ name, type, identifying }) => ({ name, type, identifying })),
    };
    this.partitionPositions = [...columns.keys()];
    this.readPartitionKey = routeKeyReader(this.route);
  }

  planOf(step: Step, projection?: Projection): CompiledPlan {
    let plan = this.plans.get(step);
    if (plan === undefined) {
      if (step.semiJoins.length > 0 || projection?.expands === true) {
        const cause = 'what refers to a dimension may be on any node, so code that runs at the data cannot follow it';
        throw new GridError('INVALID_QUERY', `${this.view.table.name}: ${cause}`);
      }
      const compiled = this.node.plans.prepare(step.plan);
      if (compiled instanceof GridError) throw compiled;
      this.plans.set(step, (plan = compiled));
    }
    return plan;
  }

  /** Null if the shape joins. With no shape, it is the whole row. */
  plainReadOf(shape: GetShape | undefined): PlainRead | null {
    const { table } = this.view;
    let read = this.plainReads.get(shape ?? this);
    if (read === undefined) {
      const columns =
        shape?.query.projection.fields.map((field) => (field.kind === 'column' ? field.column : -1)) ??
        this.view.columns.map(({ index }) => index);
      read = columns.includes(-1)
        ? null
        : {
            columns,
            decode: rowDecoder(
              columnsView(
                table,
                columns.map((at) => table.columns[at]),
              ),
            ),
          };
      this.plainReads.set(shape ?? this, read);
    }
    return read;
  }

  /** Whether a value of this table's partition columns is one of the other's too. */
  sharesKeyWith(other: TableModel): boolean {
    let shares = this.neighbours[other.index];
    if (shares === undefined) this.neighbours[other.index] = shares = isPlacedAlike(this.stored, other);
    return shares;
  }
}

/** Binds each of a module's tables when it is first used. Throws SCHEMA_MISMATCH. */
export class BoundSchema {
  readonly views: ReadonlyMap<string, TableView>;
  readonly version: number;
  private readonly node: Serving;
  private readonly tables: Map<string, BoundTable> = new Map();

  constructor(node: Serving, schema: Schema) {
    // Another copy of the package may have made it, and only the JSON is the same in all.
    const { model } = schemaFromJSON(schema.toJSON());
    const cluster = node.view.map.schema;
    if (cluster === null) throw new GridError('SCHEMA_MISMATCH', 'the cluster has no schema yet');
    this.node = node;
    this.version = node.store.schema.version;
    this.views = tableViews(model, new Binding(model, cluster).model);
  }

  table(name: string): BoundTable | undefined {
    let table = this.tables.get(name);
    if (table === undefined && this.views.has(name))
      this.tables.set(name, (table = new BoundTable(this.node, this.views.get(name)!)));
    return table;
  }
}

/** A dimension counts only if the partition columns refer to it, or user 7 could write product 7 by coincidence. */
function isPlacedAlike(home: TableModel, other: TableModel): boolean {
  if (other === home) return true;
  if (other.kind === 'dimension')
    return home.references.some(({ to, columns }) => to === other && sameList(columns, home.partitionBy));
  return (
    home.partitionBy.length === other.partitionBy.length &&
    home.partitionBy.every((column, at) =>
      shareCells(home.columns[column].type, other.columns[other.partitionBy[at]].type),
    )
  );
}
