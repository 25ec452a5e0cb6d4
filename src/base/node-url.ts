import { invalidOption } from './options.ts';

/** Checks the address of a node. The error does not repeat one that holds a password. */
export function parseNodeUrl(address: unknown): URL {
  const url = typeof address === 'string' ? URL.parse(address) : null;
  if (url?.username || url?.password) throw invalidOption('an address cannot hold credentials: give the secret apart');
  if ((url?.protocol !== 'ws:' && url?.protocol !== 'wss:') || url.hash !== '') {
    throw invalidOption(`${JSON.stringify(String(address))} is not a node's address, such as ws://127.0.0.1:7400`);
  }
  return url;
}
