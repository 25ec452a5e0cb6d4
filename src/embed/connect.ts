import type { Grid } from '../client/api.ts';
import { connectThrough } from '../client/connect.ts';
import { parseNodeUrl } from '../platform/addresses.ts';
import { checkOptionNames, invalidOption } from '../base/options.ts';
import type { TlsOptions } from '../platform/web-socket.ts';
import type { Schema } from '../schema/index.ts';

export interface ConnectOptions<S extends Schema> {
  /** A compatible subset of the cluster's schema; a cluster that has none takes it. Without it, rows are untyped. */
  readonly schema?: S;
  /** The cluster's secret. */
  readonly token?: string;
  /** For `wss://` addresses. */
  readonly tls?: TlsOptions;
  /** The deadline for connecting, and for each call that names none. */
  readonly timeoutMs?: number;
}

/** Connects to a cluster through any of the nodes at `addresses`, and learns of the others from it. */
export async function connect<S extends Schema = Schema>(
  addresses: string | readonly string[],
  options: ConnectOptions<S> = {},
): Promise<Grid<S>> {
  checkOptionNames('connect', options, ['schema', 'token', 'tls', 'timeoutMs']);
  const { tls, ...linkOptions } = options;
  if (options.token !== undefined && typeof options.token !== 'string') throw invalidOption('token must be text');
  const urls = [addresses].flat();
  const protocols = urls.map((url) => parseNodeUrl(url).protocol);
  if (tls !== undefined && protocols.includes('ws:')) {
    throw invalidOption('tls is given, but a ws:// address is not encrypted: use wss://');
  }
  const { hostWithTls } = await import('../platform/host.ts');
  return (await connectThrough(hostWithTls(tls ?? {}), urls, linkOptions)) as unknown as Grid<S>;
}
