import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import type { Filter } from '../../plan/plan.ts';
import type { ReferenceModel, TableModel } from '../../schema/model.ts';
import { Segment } from '../../storage/segment.ts';
import type { Store } from '../../storage/store.ts';
import { SLOTS } from '../batch.ts';
import type { Parameters } from '../parameters.ts';
import { testOf } from './filters.ts';

/** A row as generated code names it. Both fields are source text. */
export interface Row {
  readonly table: TableModel;
  readonly rows: string;
  readonly slot: string;
  /** The slot may be 0: a reference may be null, and inside a transaction any may lack its target. */
  readonly optional: boolean;
}

/** Where in `Context.memos` a run may keep a filter's answer for each copy. */
export type MaskPlace = (reference: ReferenceModel, through: Filter) => number | undefined;

interface Linked {
  readonly constants: readonly unknown[];
  readonly exported: unknown;
}

/** Each takes a word of the stack. */
const MOST_VARIABLES = 65_536;
const LONGEST_UNROLLED = 1200;
const MOST_SHARED = 1024;
const LONGEST_SHARED = 8192;

/** By source. A new plan finds the parts that it shares with earlier ones already optimized. */
const sharedByStore = new WeakMap<Store, Map<string, Linked>>();
const emptySegments = new WeakMap<TableModel, Segment>();
let serial = 0;

/** Stands in for a segment that a partition does not have yet. It is in no partition, so it leads to no rows. */
export function emptySegment(table: TableModel): Segment {
  if (!emptySegments.has(table)) {
    const empty = new Segment(table, LIMITS.partitions);
    empty.addLinks();
    emptySegments.set(table, empty);
  }
  emptySegments.get(table)!.conform();
  return emptySegments.get(table)!;
}

/** V8's own copy of a property's name. Stores by any other copy are slower. */
function interned(name: string): string {
  return Object.keys({ [name]: 0 })[0];
}

/**
 * Functions that are compiled together. Their source holds only the engine's own words and checked positions; all
 * else reaches them as a constant or a parameter.
 */
export class Program {
  readonly store: Store;
  readonly parameters: Parameters;
  readonly maskPlace: MaskPlace | undefined;
  private readonly constants: Map<unknown, string> = new Map();
  private readonly functions: string[] = [];
  private readonly tables: number[] = [];
  private variables: number = 0;

  constructor(store: Store, parameters: Parameters, maskPlace?: MaskPlace) {
    this.maskPlace = maskPlace;
    this.store = store;
    this.parameters = parameters;
  }

  constant(value: unknown): string {
    if (!this.constants.has(value)) this.constants.set(value, `k${this.constants.size}`);
    return this.constants.get(value)!;
  }

  /** Defines a function of `(rows, context, ...more)`, and returns its name. `rows` holds rows of `table`. */
  define(role: string, table: TableModel, more: string, statements: (body: Body, row: Row) => string): string {
    const body = new Body(this);
    this.tables.push(table.index);
    const code = statements(body, { table, rows: 'rows', slot: 'slot', optional: false });
    this.variables += body.variables;
    if (this.variables > MOST_VARIABLES) throw new GridError('LIMIT_EXCEEDED', 'the query is too large to compile');
    const name = `${role}${this.functions.length}`;
    this.functions.push(`const ${name} = (rows, context, ${more}) => {\n${body.prologue()}\n${code}\n};`);
    return name;
  }

  /** Defines a constructor of plain objects, which takes a value for each name. Computed keys are far slower. */
  defineObject(names: readonly string[]): string {
    const name = `Object${this.functions.length}`;
    const values = names.map((_, at) => `v${at}`);
    const stores = names.map((key, at) => `this[${this.constant(interned(key))}] = ${values[at]};`);
    this.functions.push(`const ${name} = function (${values.join(', ')}) { ${stores.join(' ')} };`);
    this.functions.push(`${name}.prototype = Object.prototype;`);
    return name;
  }

  /** Compiles the functions and evaluates `exported` among them. */
  link(exported: string): unknown {
    const constants = [...this.constants.keys()];
    const declarations = constants.map((_, at) => `const k${at} = constants[${at}];`);
    const source = [...declarations, ...this.functions, `return ${exported};`].join('\n');
    const shared = sharedByStore.get(this.store) ?? new Map<string, Linked>();
    sharedByStore.set(this.store, shared);
    const name = `${this.tables.join()} ${source}`;
    const known = shared.get(name);
    if (known?.constants.every((constant, at) => constant === constants[at]) === true) return known.exported;
    // Without the serial, V8 would give equal sources one record of the types seen, though their columns differ.
    // oxlint-disable-next-line typescript/no-implied-eval -- compiling plans is this class's purpose
    const linked: unknown = new Function('constants', `'use strict'; // ${serial++}\n${source}`)(constants);
    if (shared.size === MOST_SHARED) shared.clear();
    if (source.length <= LONGEST_SHARED) shared.set(name, { constants, exported: linked });
    return linked;
  }
}

/** One generated function. It reads each array once as it starts, since any write between calls may replace it. */
export class Body {
  readonly program: Program;
  private readonly bindings: Map<string, string> = new Map();
  private readonly temporaries: string[] = [];

  constructor(program: Program) {
    this.program = program;
  }

  /** Names a value that does not change during a call. */
  bind(source: string): string {
    if (!this.bindings.has(source)) this.bindings.set(source, `b${this.bindings.size}`);
    return this.bindings.get(source)!;
  }

  temporary(): string {
    this.temporaries.push(`t${this.temporaries.length}`);
    return this.temporaries.at(-1)!;
  }

  call(helper: (...values: never[]) => unknown, ...values: readonly (string | number)[]): string {
    return `${this.program.constant(helper)}(${values.join(', ')})`;
  }

  /** For an expression that holds a filter. */
  test(row: Row, filter: Filter): string {
    return testOf(this, row, filter);
  }

  parameter(place: number): string {
    return this.bind(`context.values[${place}]`);
  }

  column(row: Row, column: number, part: 'values' | 'nulls' | 'addresses' | 'pages'): string {
    return this.bind(`${row.rows}.columns[${column}].${part}`);
  }

  /** Slot 0 links to slot 0, so a chain of hops needs testing only at its end. */
  parent(row: Row, reference: ReferenceModel): Row {
    const slot = `${this.bind(`${row.rows}.links[${reference.index}].values`)}[${row.slot}]`;
    return { table: reference.to, rows: this.rowsOf(reference.to), slot, optional: true };
  }

  firstChild(row: Row, reference: ReferenceModel): Row {
    const slot = `${this.bind(`${row.rows}.firstChild[${reference.referrerIndex}].values`)}[${row.slot}]`;
    return { table: reference.from, rows: this.rowsOf(reference.from), slot, optional: true };
  }

  /** Runs `step` with each `slot` of the batch and its place `at`, and counts `work` for each. */
  batchLoop(work: number, step: string): string {
    return `
      context.work += count * ${work};
      for (let at = 0; at < count; at++) {
        const slot = ${this.program.constant(SLOTS)}[at];
        ${step}
      }`;
  }

  /** As `batchLoop`, four rows to a turn if the step is short: the compiler checks every array again on each turn. */
  unrolledLoop(work: number, step: string): string {
    if (step.length > LONGEST_UNROLLED) return this.batchLoop(work, step);
    const row = (offset: number): string =>
      `{ const at = next + ${offset}, slot = ${this.program.constant(SLOTS)}[at]; ${step} }`;
    return `
      context.work += count * ${work};
      let next = 0;
      for (; next + 3 < count; next += 4) { ${[0, 1, 2, 3].map(row).join('\n')} }
      for (; next < count; next++) ${row(0)}`;
  }

  /** The head of a loop that moves `slot` from a first child through its siblings. */
  siblingLoop(reference: ReferenceModel): string {
    return `for (; slot !== 0; slot = ${this.bind(`rows.siblings[${reference.index}].next.values`)}[slot])`;
  }

  get variables(): number {
    return this.bindings.size + this.temporaries.length;
  }

  prologue(): string {
    const bindings = [...this.bindings].map(([source, name]) => `const ${name} = ${source};`);
    return [...bindings, ...this.temporaries.map((name) => `let ${name};`)].join('\n');
  }

  private rowsOf(table: TableModel): string {
    const { program } = this;
    const { copies, segments } = program.store.tables[table.index];
    if (table.kind === 'dimension') return program.constant(copies);
    return this.bind(`${program.constant(segments)}[rows.partition] ?? ${program.constant(emptySegment(table))}`);
  }
}
