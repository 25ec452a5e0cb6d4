import { Binding } from '../schema/binding.ts';
import { type Schema, schemaFromJSON } from '../schema/define.ts';
import { layoutVersion } from '../schema/layout.ts';
import type { SchemaModel } from '../schema/model.ts';
import type { Mutation } from '../wire/requests.ts';
import type { TransactionStep } from '../wire/transactions.ts';
import type { Call } from './link/call.ts';
import type { LinkSchema } from './link/link-schema.ts';
import type { Link } from './link/link.ts';
import { Transactor } from './transactions/transactor.ts';
import { freshValues, type Generated } from './writes/generated.ts';
import { fitMutation, nameDropped, redoWrite } from './writes/outdated.ts';

/** One client's schema, kept bound to the cluster's through every migration that its link hears of. */
export class ClientSchema implements LinkSchema {
  readonly transactor: Transactor;
  /** The cluster's positions under this client's names. It changes in place. */
  readonly model: SchemaModel;
  /** Undefined for a client that has the cluster's schema, whatever that becomes. */
  own: Schema | undefined;
  /** Called once `model` or `declared` has changed. */
  onChange: () => void = () => {};
  private readonly link: Link;
  private readonly binding: Binding;
  private readonly generated: Generated;
  private clusters: Schema | undefined = undefined;

  /** The link's map must have a schema. Throws SCHEMA_MISMATCH unless `own` is part of that, or was. */
  constructor(link: Link, own: Schema | undefined) {
    this.link = link;
    this.own = own;
    this.binding = new Binding(own?.model, link.map.schema!);
    this.model = this.binding.model;
    this.transactor = new Transactor(link);
    this.generated = freshValues(link.host);
    link.tables = this.model.stored;
    link.schema = this;
  }

  get version(): number {
    return this.model.version;
  }

  get declared(): Schema {
    return this.own ?? (this.clusters ??= schemaFromJSON(this.link.map.schema));
  }

  mapChanged(): void {
    if (layoutVersion(this.link.map.schema) !== this.version) this.adopt(undefined);
  }

  /** For the client that has migrated the cluster to this schema. */
  take(schema: Schema): void {
    if (schema !== this.own) this.adopt(schema);
  }

  fit(mutation: Mutation): Mutation {
    return fitMutation(this.model.stored, mutation, this.generated);
  }

  amend(write: Mutation | TransactionStep): Mutation | TransactionStep {
    return nameDropped(this.model.stored, write);
  }

  redo(call: Call): Promise<unknown> {
    return redoWrite(this.transactor, call);
  }

  private adopt(schema: Schema | undefined): void {
    this.binding.adopt(this.link.map.schema!, schema?.model);
    this.own = schema ?? this.own;
    this.clusters = undefined;
    this.link.tables = this.model.stored;
    this.onChange();
  }
}
