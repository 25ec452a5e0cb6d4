import { once } from 'node:events';
import { isIP } from 'node:net';
import { connect } from 'node:tls';
import { GridError } from '../base/errors.ts';
import { withoutBrackets } from './addresses.ts';
import type { Certificate } from './certificate.ts';

const PATIENCE_MS = 1000;
const MEMBERS_ASKED = 4;

/**
 * A node that its peers cannot verify, or that cannot verify them, would join, be dropped and join again for ever. An
 * address that does not answer proves nothing: it may be a dead member's, or a name that is yet to be published.
 */
export async function checkTrust(certificate: Certificate, url: string, members: readonly string[]): Promise<void> {
  const others = members.filter((member) => member !== url && member.startsWith('wss:')).slice(0, MEMBERS_ASKED);
  const [own, ...theirs] = await Promise.all([url, ...others].map((each) => verdictOn(each, certificate.current.ca)));
  const refusal = own instanceof GridError ? own : theirs.includes('trusted') ? undefined : theirs.find(Boolean);
  if (refusal instanceof GridError) throw refusal;
}

async function verdictOn(url: string, ca: string | undefined): Promise<GridError | 'trusted' | undefined> {
  const { hostname, port } = new URL(url);
  const host = withoutBrackets(hostname);
  // It sends nothing, and only asks what a dial would make of the certificate.
  const socket = connect({
    host,
    port: Number(port || 443),
    servername: isIP(host) ? undefined : host,
    ca,
    rejectUnauthorized: false,
  });
  try {
    await once(socket, 'secureConnect', { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (socket.authorized) return 'trusted';
    const remedy = "each node's must name its advertised host, and be signed by the authority in --tls-ca";
    return new GridError(
      'UNAUTHORIZED',
      `the certificate at ${url} is not trusted (${String(socket.authorizationError)}); ${remedy}`,
    );
  } catch {
    return undefined;
  } finally {
    socket.on('error', () => {}).destroy();
  }
}
