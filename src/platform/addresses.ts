import { BlockList, isIP, isIPv6 } from 'node:net';

function addressList(v4: string, v4Prefix: number, v6: string): (host: string) => boolean {
  const list = new BlockList();
  list.addSubnet(v4, v4Prefix);
  list.addAddress(v6, 'ipv6');
  return (host: string): boolean => {
    const address = withoutBrackets(host);
    return isIP(address) !== 0 && list.check(address, isIPv6(address) ? 'ipv6' : 'ipv4');
  };
}

const isLoopbackAddress = addressList('127.0.0.0', 8, '::1');

export const isWildcard: (host: string) => boolean = addressList('0.0.0.0', 32, '::');

export function isLoopback(host: string): boolean {
  return host === 'localhost' || isLoopbackAddress(host);
}

export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}

/** The URL at which others reach a node, from a whole URL, `HOST:PORT`, or a host alone, which takes `port`. */
export function advertisedUrl(address: string, port: number, scheme: 'ws' | 'wss' = 'ws'): string {
  if (address.includes('://')) return address;
  if (isIPv6(address)) return `${scheme}://[${address}]:${port}`;
  return /:\d+$/.test(address) ? `${scheme}://${address}` : `${scheme}://${address}:${port}`;
}
