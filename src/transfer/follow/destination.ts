import type { Host } from '../../base/host.ts';
import type { Grid } from '../../client/api.ts';
import { connectThrough, type GridOptions } from '../../client/connect.ts';
import { gridLinks } from '../../client/grid-links.ts';
import { hasCode } from '../../client/link/call-error.ts';
import type { Link } from '../../client/link/link.ts';
import { type Schema, schemaFromJSON } from '../../schema/define.ts';
import { LIMITS } from '../../base/limits.ts';
import { GridError } from '../../base/errors.ts';
import type { Details } from './postgres/binding.ts';
import { type Standing, Tenure } from './tenure.ts';

export interface Address {
  readonly host: Host;
  readonly urls: readonly string[];
  readonly linkOptions: GridOptions;
}

/** The follower's own connection to a cluster, which may have no schema yet. The nodes know a follower by it. */
export class Destination {
  private readonly address: Address;
  private opened: { readonly grid: Grid; readonly tenure: Tenure<Details> } | undefined = undefined;
  private isClosed: boolean = false;

  constructor(address: Address) {
    this.address = address;
  }

  /** Only once the cluster has a schema, as is `link`. */
  get tenure(): Tenure<Details> {
    return this.opened!.tenure;
  }

  get link(): Link {
    return this.tenure.link;
  }

  /** The cluster's, as it is now. */
  async schema(): Promise<Schema | undefined> {
    if (!(await this.open())) return undefined;
    return schemaFromJSON((await this.link.refreshMap(this.tenure.budget())).schema);
  }

  async standing(): Promise<Standing<Details> | undefined> {
    return (await this.open()) ? this.tenure.read() : undefined;
  }

  async create(schema: Schema): Promise<void> {
    await this.connect(schema);
  }

  /** It drops no data: only a person may decide that. */
  async migrate(schema: Schema, renames: Readonly<Record<string, string>>): Promise<void> {
    await this.opened!.grid.migrate(schema, { renames, timeoutMs: LIMITS.timeoutMs });
  }

  close(): void {
    this.isClosed = true;
    void this.opened?.grid.close();
  }

  private async open(): Promise<boolean> {
    try {
      if (this.opened === undefined) await this.connect(undefined);
      return true;
    } catch (error) {
      if (hasCode(error, 'SCHEMA_MISMATCH')) return false;
      throw error;
    }
  }

  private async connect(schema: Schema | undefined): Promise<void> {
    const { host, urls, linkOptions } = this.address;
    const grid = await connectThrough(host, urls, { ...linkOptions, schema });
    this.opened = { grid, tenure: new Tenure(gridLinks.get(grid)!) };
    if (!this.isClosed) return;
    this.close();
    throw new GridError('UNAVAILABLE', 'the follower has stopped');
  }
}
