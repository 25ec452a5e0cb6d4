import { checkOptionNames } from '../base/options.ts';
import type { Grid } from '../client/api.ts';
import type { CommonConnectOptions } from '../client/connect-options.ts';
import { connectThrough } from '../client/connect.ts';
import { hostFor } from '../client/link/cleartext.ts';
import type { Schema } from '../schema/index.ts';
import { browserHost } from './host.ts';

export { type ErrorCode, GridError } from '../base/errors.ts';
export type * from '../client/api.ts';
export * from '../schema/index.ts';

export type ConnectOptions<S extends Schema> = CommonConnectOptions<S>;

/** Connects to a cluster through any of the nodes at `addresses`. The page must be able to reach every node. */
export async function connect<S extends Schema = Schema>(
  addresses: string | readonly string[],
  options: ConnectOptions<S> = {},
): Promise<Grid<S>> {
  checkOptionNames('connect', options, ['schema', 'token', 'allowCleartext', 'timeoutMs', 'reads']);
  const urls = [addresses].flat();
  return (await connectThrough(hostFor(browserHost, urls, options), urls, options)) as unknown as Grid<S>;
}
