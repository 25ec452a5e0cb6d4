import { parseNodeUrl } from '../base/node-url.ts';
import { checkOptionNames, invalidOption } from '../base/options.ts';
import type { Grid } from '../client/api.ts';
import { connectThrough } from '../client/connect.ts';
import type { Schema } from '../schema/index.ts';
import { browserHost } from './host.ts';

export { type ErrorCode, GridError } from '../base/errors.ts';
export type * from '../client/api.ts';
export * from '../schema/index.ts';

export interface ConnectOptions<S extends Schema> {
  /** A compatible subset of the cluster's schema; a cluster that has none takes it. Without it, rows are untyped. */
  readonly schema?: S;
  /** The cluster's secret. Whoever can read the page can then read and write every table. */
  readonly token?: string;
  /** The deadline for connecting, and for each call that names none. */
  readonly timeoutMs?: number;
}

/** Connects to a cluster through any of the nodes at `addresses`. The page must be able to reach every node. */
export async function connect<S extends Schema = Schema>(
  addresses: string | readonly string[],
  options: ConnectOptions<S> = {},
): Promise<Grid<S>> {
  checkOptionNames('connect', options, ['schema', 'token', 'timeoutMs']);
  if (options.token !== undefined && typeof options.token !== 'string') throw invalidOption('token must be text');
  const urls = [addresses].flat();
  for (const url of urls) parseNodeUrl(url);
  return (await connectThrough(browserHost, urls, options)) as unknown as Grid<S>;
}
