import type { Host } from '../base/host.ts';
import { parseNodeUrl } from '../base/node-url.ts';
import { invalidOption } from '../base/options.ts';
import { crossesNetworkInClear, encryptedOnly } from '../client/link/cleartext.ts';
import { advertisedUrl, isLoopback, isWildcard, withoutBrackets } from './addresses.ts';
import { type Certificate, openCertificate, type TlsFiles } from './certificate.ts';
import { hostWithTls } from './host.ts';
import { checkedSecrets, Keyring, secretLines } from './keyring.ts';
import { type Log, Reread } from './reread.ts';

export interface SecurityOptions {
  /** Asked of every peer, and of clients that have no token. One is required beyond loopback. */
  readonly secret?: string | undefined;
  /** In place of `secret`: a file with one a line, which is read again when it changes. Peers are shown the first. */
  readonly secretFile?: string | undefined;
  /** The files are read again when they change. */
  readonly tls?: TlsFiles | undefined;
  /** Lets secrets, tokens and rows cross a network unencrypted. */
  readonly allowCleartext?: boolean | undefined;
  /** The time by which tokens expire. Default: the wall clock. */
  readonly now?: (() => number) | undefined;
  readonly log?: Log | undefined;
}

/** A node's secrets and certificate, which all its doors share. */
export interface Security {
  /** Undefined where the cluster has no secret. */
  readonly access: Keyring | undefined;
  readonly certificate: Certificate | undefined;
  readonly allowsCleartext: boolean;
  /** For dialling the cluster's nodes. */
  readonly host: Host;
  /** Reads the files now, not within the next second. */
  refresh(): Promise<void>;
  close(): void;
}

export async function openSecurity(options: SecurityOptions): Promise<Security> {
  const { secret, secretFile, tls, allowCleartext = false, now = Date.now, log } = options;
  if (secret !== undefined && secretFile !== undefined) throw invalidOption('give a secret or its file, not both');
  const fixed = secret === undefined ? undefined : checkedSecrets([secret]);
  const file =
    secretFile === undefined
      ? undefined
      : await Reread.open(
          { name: 'the secret file', paths: [secretFile], parse: ([text]) => checkedSecrets(secretLines(text)) },
          log,
        );
  let certificate: Certificate | undefined;
  try {
    certificate = tls && (await openCertificate(tls, log));
  } catch (error) {
    file?.close();
    throw error;
  }
  const access = (file ?? fixed) && new Keyring(() => file?.current ?? fixed!, now);
  const host = hostWithTls({
    get ca(): string | undefined {
      return certificate?.current.ca;
    },
  });
  return {
    access,
    certificate,
    allowsCleartext: allowCleartext,
    host: access === undefined || allowCleartext ? host : encryptedOnly(host),
    async refresh(): Promise<void> {
      await Promise.all([file?.refresh(), certificate?.refresh()]);
    },
    close(): void {
      file?.close();
      certificate?.close();
    },
  };
}

/** Refuses to listen where strangers could get in, or listen in. */
export function checkListening(host: string, { access, certificate, allowsCleartext }: Security): void {
  if (isLoopback(host)) return;
  if (access === undefined) throw needsSecret(host);
  if (certificate === undefined && !allowsCleartext) throw needsTls(host);
}

/** Checks where a node listens and where it says that it does, and gives its URL once the port is known. */
export function nodeUrlFor(host: string, advertise: string | undefined, security: Security): (port: number) => string {
  const { access, certificate, allowsCleartext } = security;
  const urlAt = (port: number): string => advertisedUrl(advertise ?? host, port, certificate ? 'wss' : 'ws');
  const { hostname, protocol, href } = parseNodeUrl(urlAt(0));
  const exposed = [host, hostname].find((name) => !isLoopback(name));
  if (exposed !== undefined && access === undefined) throw needsSecret(exposed);
  if (isWildcard(hostname))
    throw invalidOption(`others cannot dial ${hostname}: say where they reach this node (--advertise)`);
  checkListening(host, security);
  if (certificate !== undefined && protocol === 'ws:')
    throw invalidOption('the node speaks TLS, so its address is a wss:// one');
  if (crossesNetworkInClear(href) && !allowsCleartext) throw needsTls(withoutBrackets(hostname));
  return urlAt;
}

function needsSecret(name: string): Error {
  return invalidOption(`${JSON.stringify(name)} is beyond loopback, so the cluster needs a secret (--secret)`);
}

function needsTls(name: string): Error {
  const remedy = 'give the node a certificate (--tls-cert, --tls-key), or allow that (--allow-cleartext)';
  return invalidOption(
    `${JSON.stringify(name)} is beyond loopback, where the secret would travel unencrypted; ${remedy}`,
  );
}
