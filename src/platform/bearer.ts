import type { IncomingMessage } from 'node:http';
import { type Access, Rights } from '../wire/rights.ts';

/** The token of `Authorization: Bearer`. A token in a URL or a cookie is never read: those leak, or ride along. */
export function bearerToken({ headers }: IncomingMessage): string | null {
  const token = /^Bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1];
  // Node reads a header's bytes as Latin-1.
  return token === undefined ? null : Buffer.from(token, 'latin1').toString();
}

/** Throws UNAUTHORIZED. `access` is undefined where the cluster has no secret. */
export function rightsOf(request: IncomingMessage, access: Access | undefined): Rights {
  return access === undefined ? Rights.ALL : access.admit(bearerToken(request)).rights;
}
