import type { Schema } from '../schema/define.ts';
import type { ReadsFrom } from './api-analytics.ts';
import type { Token } from './link/token-keeper.ts';

/** What `connect` takes on a server and in a browser alike. */
export interface CommonConnectOptions<S extends Schema> {
  /** A compatible subset of the cluster's schema; a cluster that has none takes it. Without it, rows are untyped. */
  readonly schema?: S;
  /** A token, or a function that gives a fresh one. The cluster's secret will do too, but never in a web page. */
  readonly token?: Token;
  /** Lets the token go to a `ws://` address beyond loopback. */
  readonly allowCleartext?: boolean;
  /** The deadline for connecting, and for each call that names none. */
  readonly timeoutMs?: number;
  /** Where reads outside transactions go. Default: serving. */
  readonly reads?: ReadsFrom;
}
