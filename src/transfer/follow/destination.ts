import { GridError } from '../../base/errors.ts';
import type { Host } from '../../base/host.ts';
import { LIMITS } from '../../base/limits.ts';
import { clusterSchema } from '../../client/agree-schema.ts';
import { ClientSchema } from '../../client/client-schema.ts';
import { type Link, type LinkOptions, openLink } from '../../client/link/link.ts';
import { migrate } from '../../client/migrate.ts';
import type { Schema } from '../../schema/define.ts';
import type { SchemaChange } from '../../schema/differences.ts';
import type { Details } from './postgres/binding.ts';
import { type Standing, Tenure } from './tenure.ts';

export interface Address {
  readonly host: Host;
  readonly urls: readonly string[];
  readonly linkOptions: LinkOptions;
}

/** The follower's own connection to a cluster, which may have no schema yet. The nodes know a follower by it. */
export class Destination {
  private readonly address: Address;
  private opened: Link | undefined = undefined;
  private held: Tenure<Details> | undefined = undefined;
  private isClosed: boolean = false;

  constructor(address: Address) {
    this.address = address;
  }

  /** Only after `schema` or `standing` has been asked for. */
  get link(): Link {
    return this.opened!;
  }

  /** Only once the cluster has a schema. */
  get tenure(): Tenure<Details> {
    return this.held!;
  }

  /** The cluster's, as it is now. */
  async schema(): Promise<Schema | undefined> {
    const link = await this.refresh();
    return clusterSchema(link, link.budget(undefined));
  }

  async standing(): Promise<Standing<Details> | undefined> {
    await this.refresh();
    return this.held?.read();
  }

  async create(schema: Schema): Promise<void> {
    await this.link.proposeSchema(schema.toJSON(), this.link.budget(undefined));
    await this.refresh();
  }

  /** It drops no data: only a person may decide that. */
  async migrate(schema: Schema, renames: Readonly<Record<string, string>>): Promise<readonly SchemaChange[]> {
    return (await migrate(this.link, schema, { renames, timeoutMs: LIMITS.timeoutMs })).changes;
  }

  close(): void {
    this.isClosed = true;
    this.opened?.close();
  }

  private async refresh(): Promise<Link> {
    const { host, urls, linkOptions } = this.address;
    const link = (this.opened ??= await openLink(host, urls, linkOptions));
    if (this.isClosed) {
      link.close();
      throw new GridError('UNAVAILABLE', 'the follower has stopped');
    }
    const { schema } = await link.refreshMap(link.budget(undefined));
    if (schema !== null) this.held ??= new Tenure(new ClientSchema(link, undefined));
    return link;
  }
}
