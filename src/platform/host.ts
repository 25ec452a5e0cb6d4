import { AsyncLocalStorage } from 'node:async_hooks';
import type { Host } from '../base/host.ts';
import { realClock } from './clock.ts';
import { realRandom } from './random.ts';
import type { TlsOptions } from './tls-options.ts';
import { webSocketNetwork } from './web-socket.ts';

/** A host that reads `tls` each time that it dials a `wss://` address. */
export function hostWithTls(tls: TlsOptions): Host {
  return {
    clock: realClock,
    random: realRandom,
    network: webSocketNetwork(tls),
    newScope: () => new AsyncLocalStorage(),
  };
}

export const realHost: Host = hostWithTls({});
