import type { Coordinator } from '../base/coordinator.ts';
import { DirectoryCoordinator } from './directory-coordinator.ts';
import { EtcdCoordinator } from './etcd-coordinator.ts';
import { EtcdGateway, type EtcdOptions } from './etcd-gateway.ts';
import { invalidOption } from '../base/options.ts';

const ETCD_ADDRESS = /^etcd(s?):\/\/([^/]+)\/([\w.-]+)$/;
const FORMS = 'a directory or etcd://HOST:PORT[,HOST:PORT]/NAME, where NAME has letters, digits, ".", "_" and "-"';

function openEtcd(address: string, options: EtcdOptions): Coordinator {
  if (address.includes('@')) throw invalidOption("etcd's user and password are options, not part of its address");
  const { ca, cert, key, user, password } = options;
  if ((cert === undefined) !== (key === undefined)) throw invalidOption('etcd needs both a certificate and its key');
  if ((user === undefined) !== (password === undefined)) throw invalidOption('etcd needs both a user and a password');

  const [, secure, hosts = '', cluster] = ETCD_ADDRESS.exec(address) ?? [];
  const scheme = secure || ca !== undefined || cert !== undefined ? 'https' : 'http';
  const endpoints = hosts.split(',').map((host) => {
    const endpoint = /:\d+$/.test(host) ? URL.parse(`${scheme}://${host}`) : null;
    if (endpoint === null) throw invalidOption(`the coordinator ${JSON.stringify(address)} is not ${FORMS}`);
    return endpoint;
  });
  return new EtcdCoordinator(new EtcdGateway(endpoints, options), cluster);
}

/**
 * Opens a directory, or `etcd://HOST:PORT[,HOST:PORT]/NAME`. etcd is reached over TLS when the scheme is `etcds` or
 * a CA or certificate is given. Nothing is touched until the first call, and nothing needs closing.
 */
export function openCoordinator(address: string, options: EtcdOptions = {}): Coordinator {
  // A mistyped address must not become a folder, and with it a second cluster.
  if (address.includes('://') || /^etcds?:/.test(address)) return openEtcd(address, options);
  if (address === '') throw invalidOption(`the coordinator must be ${FORMS}`);
  if (Object.values(options).some((value) => value !== undefined)) {
    throw invalidOption('certificates and credentials are for etcd, but the coordinator is a directory');
  }
  return new DirectoryCoordinator(address);
}
