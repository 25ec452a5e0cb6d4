import { GridError, messageOf } from '../../base/errors.ts';
import type { Clock, Host } from '../../base/host.ts';
import type { Job, Procedure } from '../../client/code/api-code.ts';
import { freshValues, type Generated } from '../../client/writes/generated.ts';
import type { Schema } from '../../schema/define.ts';
import { didYouMean } from '../../schema/suggest.ts';
import { describeValue } from '../../schema/value-error.ts';
import type { Serving } from '../serving.ts';
import { BoundSchema, type BoundTable } from './bound-table.ts';
import { Overruns } from './overruns.ts';
import type { RunSetting } from './procedure-run.ts';
import type { Routine, Routines } from './routines.ts';

interface Kinds {
  readonly procedure: Procedure;
  readonly job: Job;
}

export interface BoundRoutine<Kind extends keyof Kinds> extends Routine {
  readonly definition: Kinds[Kind];
  readonly schema: BoundSchema;
  readonly table: BoundTable;
}

const libraries = new WeakMap<Serving, Library>();

/** One incarnation's procedures and jobs, bound to the cluster's schema as it is now. */
export class Library implements RunSetting {
  readonly node: Serving;
  readonly clock: Clock;
  readonly generated: Generated;
  readonly overruns: Overruns;
  private readonly routines: Routines;
  private readonly schemas: Map<Schema, BoundSchema> = new Map();

  private constructor(node: Serving, host: Host, routines: Routines = new Map()) {
    this.node = node;
    this.clock = host.clock;
    this.generated = freshValues(host);
    this.overruns = new Overruns(host.clock);
    this.routines = routines;
  }

  static of(node: Serving): Library {
    let library = libraries.get(node);
    if (library === undefined)
      libraries.set(node, (library = new Library(node, node.options.host, node.options.routines)));
    return library;
  }

  find<Kind extends keyof Kinds>(kind: Kind, name: string): BoundRoutine<Kind> {
    const routine = this.routines.get(name);
    if (routine?.definition.kind !== KINDS[kind]) throw this.lacking(kind, name);
    const { definition, fingerprint, watchdog } = routine;
    let schema = this.schemas.get(definition.schema);
    if (schema?.version !== this.node.store.schema.version) {
      try {
        this.schemas.set(definition.schema, (schema = new BoundSchema(this.node, definition.schema)));
      } catch (error) {
        throw new GridError(
          'SCHEMA_MISMATCH',
          `${kind} ${name} on node ${this.node.view.self.id}: ${messageOf(error)}`,
        );
      }
    }
    const table = schema.table(definition.table)!;
    return { definition: definition as Kinds[Kind], fingerprint, watchdog, schema, table };
  }

  private lacking(kind: keyof Kinds, name: string): GridError {
    const { routines } = this;
    let hint = didYouMean(name, routines.keys());
    if (routines.size === 0) hint = '; it was started with no module (--module)';
    if (routines.has(name)) hint = `; that is a ${kind === 'job' ? 'procedure' : 'job'}`;
    return new GridError(
      'INVALID_QUERY',
      `node ${this.node.view.self.id} has no ${kind} ${describeValue(name)}${hint}`,
    );
  }
}

const KINDS = { procedure: 'firngrid procedure', job: 'firngrid job' } as const;
