import { createHmac } from 'node:crypto';
import { checkOptionNames, invalidOption } from '../base/options.ts';
import { readDuration } from '../schema/duration.ts';
import { type Grant, LEVELS } from '../wire/rights.ts';
import { AUDIENCE, type Claims, grantOf, isNameList, LONGEST_TOKEN } from '../wire/token.ts';

/** Whoever has a token can guess at its secret offline, as fast as they can hash. */
export const SHORTEST_SIGNING_SECRET = 32;
const DEFAULT_LIFETIME = '1h';

export interface TokenOptions extends Grant {
  /** The cluster's secret. */
  readonly secret: string;
  /** Who holds it. Tokens with one name share idempotency keys, and one may be renewed with another. */
  readonly name?: string;
  /** Such as `'15m'` or `'30d'`, or `'never'`. Default: `'1h'`. */
  readonly expiresIn?: string;
}

/** Makes a token that every node with the secret admits. `'*'` in a list stands for every table or procedure. */
export function createToken(options: TokenOptions): string {
  return createTokenAt(Date.now(), options);
}

export function createTokenAt(nowMs: number, options: TokenOptions): string {
  checkOptionNames('createToken', options, ['secret', 'name', 'expiresIn', ...LEVELS, 'call', 'monitor']);
  const { secret, name, expiresIn = DEFAULT_LIFETIME, monitor = false } = options;
  if (typeof secret !== 'string' || secret.length < SHORTEST_SIGNING_SECRET)
    throw invalidOption(`a secret that signs tokens must have ${SHORTEST_SIGNING_SECRET} characters at least`);
  if (name !== undefined && (typeof name !== 'string' || name === '')) throw invalidOption('name must be some text');
  if (typeof monitor !== 'boolean') throw invalidOption('monitor must be true or false');
  for (const right of [...LEVELS, 'call'] as const)
    if (!isNameList(options[right] ?? [])) throw invalidOption(`${right} must be a list of names, or ['*']`);
  const grant = grantOf(options);
  if (Object.keys(grant).length === 0)
    throw invalidOption('a token needs a right: read, write, admin, call or monitor');
  const exp = expiresIn === 'never' ? undefined : (nowMs + lifetimeOf(expiresIn)) / 1000;
  const claims: Claims = { aud: AUDIENCE, sub: name, iat: Math.floor(nowMs / 1000), exp, ...grant };
  const signed = [{ alg: 'HS256', typ: 'JWT' }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  const token = `${signed}.${signatureOf(signed, secret)}`;
  if (token.length > LONGEST_TOKEN)
    throw invalidOption(`a token may have ${LONGEST_TOKEN} characters; name fewer tables`);
  return token;
}

/** Always HS256, whatever a token's header asks for. */
export function signatureOf(signed: string, secret: string): string {
  return createHmac('sha256', secret).update(signed).digest('base64url');
}

function lifetimeOf(expiresIn: string): number {
  try {
    return readDuration('the lifetime', expiresIn);
  } catch (error) {
    throw invalidOption((error as Error).message);
  }
}
