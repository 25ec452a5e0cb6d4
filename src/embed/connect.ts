import type { Host } from '../base/host.ts';
import { parseNodeUrl } from '../base/node-url.ts';
import { checkOptionNames, invalidOption } from '../base/options.ts';
import type { Grid } from '../client/api.ts';
import type { CommonConnectOptions } from '../client/connect-options.ts';
import { connectThrough, type GridOptions } from '../client/connect.ts';
import { hostFor } from '../client/link/cleartext.ts';
import type { TlsOptions } from '../platform/tls-options.ts';
import type { Schema } from '../schema/index.ts';
import { loadSql } from './load-sql.ts';

export interface ConnectOptions<S extends Schema> extends CommonConnectOptions<S> {
  /** For `wss://` addresses. */
  readonly tls?: TlsOptions;
}

/** Connects to a cluster through any of the nodes at `addresses`, and learns of the others from it. */
export async function connect<S extends Schema = Schema>(
  addresses: string | readonly string[],
  options: ConnectOptions<S> = {},
): Promise<Grid<S>> {
  checkOptionNames('connect', options, ['schema', 'token', 'tls', 'allowCleartext', 'timeoutMs', 'reads']);
  const { host, urls, linkOptions } = await reach(addresses, options);
  return (await connectThrough(host, urls, { ...linkOptions, loadSql })) as unknown as Grid<S>;
}

/** Checks the addresses and options, and loads the means to dial them. */
export async function reach(
  addresses: string | readonly string[],
  { tls, allowCleartext, ...linkOptions }: ConnectOptions<Schema>,
): Promise<{ host: Host; urls: string[]; linkOptions: GridOptions }> {
  const urls = [addresses].flat();
  const protocols = urls.map((url) => parseNodeUrl(url).protocol);
  if (tls !== undefined && protocols.includes('ws:')) {
    throw invalidOption('tls is given, but a ws:// address is not encrypted: use wss://');
  }
  const { hostWithTls } = await import('../platform/host.ts');
  return {
    host: hostFor(hostWithTls(tls ?? {}), urls, { token: linkOptions.token, allowCleartext }),
    urls,
    linkOptions,
  };
}
