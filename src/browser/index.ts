import { checkOptionNames } from '../base/options.ts';
import type { Grid, ReadsFrom } from '../client/api.ts';
import { connectThrough } from '../client/connect.ts';
import { hostFor } from '../client/link/cleartext.ts';
import type { Token } from '../client/link/token-keeper.ts';
import type { Schema } from '../schema/index.ts';
import { browserHost } from './host.ts';

export { type ErrorCode, GridError } from '../base/errors.ts';
export type * from '../client/api.ts';
export * from '../schema/index.ts';

export interface ConnectOptions<S extends Schema> {
  /** A compatible subset of the cluster's schema; a cluster that has none takes it. Without it, rows are untyped. */
  readonly schema?: S;
  /** A token, or a function that gives a fresh one. Never the cluster's secret: whoever can read the page has it. */
  readonly token?: Token;
  /** Lets the token go to a `ws://` address beyond loopback. */
  readonly allowCleartext?: boolean;
  /** The deadline for connecting, and for each call that names none. */
  readonly timeoutMs?: number;
  /** Where reads outside transactions go. Default: serving. */
  readonly reads?: ReadsFrom;
}

/** Connects to a cluster through any of the nodes at `addresses`. The page must be able to reach every node. */
export async function connect<S extends Schema = Schema>(
  addresses: string | readonly string[],
  options: ConnectOptions<S> = {},
): Promise<Grid<S>> {
  checkOptionNames('connect', options, ['schema', 'token', 'allowCleartext', 'timeoutMs', 'reads']);
  const urls = [addresses].flat();

  return (await connectThrough(hostFor(browserHost, urls, options), urls, options)) as unknown as Grid<S>;
}
