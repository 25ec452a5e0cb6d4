import { type Grant, LEVELS } from './rights.ts';

// A token is a JSON Web Token, signed with HS256 under the cluster's secret, so any language can make one.

export const AUDIENCE = 'firngrid';
/** It must fit an HTTP header, and what PostgreSQL's door takes from a stranger. */
export const LONGEST_TOKEN = 8000;

const TOKEN = /^[\w-]+\.([\w-]+)\.[\w-]+$/;

/** Times are in seconds since 1970. */
export type Claims = Grant & {
  readonly aud: typeof AUDIENCE;
  /** The holder's name. */
  readonly sub?: string;
  readonly iat?: number;
  readonly nbf?: number;
  readonly exp?: number;
};

/** What a token says, whoever signed it. Undefined for anything else, such as a secret. */
export function claimsOf(token: string): Claims | undefined {
  const payload = TOKEN.exec(token)?.[1];
  if (payload === undefined) return undefined;
  try {
    const bytes = Uint8Array.from(atob(payload.replaceAll('-', '+').replaceAll('_', '/')), (byte) =>
      byte.charCodeAt(0),
    );
    const claims = JSON.parse(new TextDecoder().decode(bytes)) as Claims;
    return areWellFormed(claims) ? claims : undefined;
  } catch {
    return undefined;
  }
}

function areWellFormed({ aud, sub, iat, nbf, exp, read, write, admin, call, monitor }: Claims): boolean {
  return (
    aud === AUDIENCE &&
    (sub === undefined || typeof sub === 'string') &&
    (monitor === undefined || typeof monitor === 'boolean') &&
    [iat, nbf, exp].every((time) => time === undefined || Number.isFinite(time)) &&
    [read, write, admin, call].every((names) => names === undefined || isNameList(names))
  );
}

export function isNameList(names: unknown): boolean {
  return Array.isArray(names) && names.every((name) => typeof name === 'string');
}

/** The rights alone, written one way only, so that equal rights have equal JSON. */
export function grantOf(claims: Grant): Grant {
  const lists = [...LEVELS, 'call' as const].flatMap((right) =>
    claims[right]?.length ? [[right, [...new Set(claims[right])].sort()]] : [],
  );
  return { ...Object.fromEntries(lists), ...(claims.monitor && { monitor: true }) } as Grant;
}

/** Tokens with one name have one holder, and so have nameless tokens with equal rights. */
export function holderOf(claims: Claims): string {
  return JSON.stringify(claims.sub ?? grantOf(claims));
}

/** No msgpack value begins with this byte. */
const RENEWAL_MARK = 0xc1;

/** The frame with which a client puts a fresh token in place of its socket's. It has no reply. */
export function renewalFrame(token: string): Uint8Array {
  return Uint8Array.of(RENEWAL_MARK, ...new TextEncoder().encode(token));
}

export function renewalIn(frame: Uint8Array): string | undefined {
  return frame[0] === RENEWAL_MARK && frame.length > 1
    ? new TextDecoder().decode(frame.subarray(1, LONGEST_TOKEN + 2))
    : undefined;
}
