import type { Host, Socket } from '../../base/host.ts';
import { parseNodeUrl } from '../../base/node-url.ts';
import { invalidOption } from '../../base/options.ts';

/** A parsed URL has each address in just one form. */
const LOOPBACK = /^(?:localhost|127\.\d+\.\d+\.\d+|\[::1\])$/;

export function crossesNetworkInClear(address: string): boolean {
  const url = URL.parse(address);
  return url?.protocol !== 'wss:' && !LOOPBACK.test(url?.hostname ?? '');
}

function complaintAbout(address: string): string {
  const remedy = 'use wss://, or allow it with allowCleartext (--allow-cleartext)';
  return `the token would cross the network to ${address} unencrypted; ${remedy}`;
}

/** A host that dials only TLS and loopback, whatever addresses the cluster's map names. */
export function encryptedOnly(host: Host): Host {
  const dial: Host['network']['dial'] = (url, events): Socket => {
    if (!crossesNetworkInClear(url)) return host.network.dial(url, events);
    const close = host.clock.after(0, () => events.closed({ refused: false, detail: complaintAbout(url) }));
    return { backlogBytes: 0, send(): void {}, close };
  };
  return { ...host, network: { dial } };
}

/** Checks a user's addresses and token, and gives the host to reach them with. */
export function hostFor(
  host: Host,
  urls: readonly string[],
  { token, allowCleartext = false }: { readonly token?: unknown; readonly allowCleartext?: boolean | undefined },
): Host {
  if (token !== undefined && typeof token !== 'string' && typeof token !== 'function')
    throw invalidOption('token must be text, or a function that gives it');
  if (typeof allowCleartext !== 'boolean') throw invalidOption('allowCleartext must be true or false');
  for (const url of urls) parseNodeUrl(url);
  if (token === undefined || allowCleartext) return host;
  const exposed = urls.find(crossesNetworkInClear);
  if (exposed !== undefined) throw invalidOption(complaintAbout(exposed));
  return encryptedOnly(host);
}
