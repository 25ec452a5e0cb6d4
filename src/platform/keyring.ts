import { createHash, timingSafeEqual } from 'node:crypto';
import { GridError } from '../base/errors.ts';
import { invalidOption } from '../base/options.ts';
import { type Access, type Pass, Rights } from '../wire/rights.ts';
import { claimsOf, grantOf, holderOf, LONGEST_TOKEN } from '../wire/token.ts';
import { SHORTEST_SIGNING_SECRET, signatureOf } from './tokens.ts';

const LONGEST_SECRET = 1024;
const MOST_SECRETS = 8;
/** Among several lines, a shorter one is more likely a heading or the tail of a wrapped secret, and could be guessed. */
const SHORTEST_OF_SEVERAL = 16;
/** 96 bits, as it travels with each of the holder's writes. */
const HOLDER_LENGTH = 16;

/** Admits any of a cluster's secrets, and the tokens that they have signed. */
export class Keyring implements Access {
  /** The first is the one that this node shows. */
  readonly secrets: () => readonly string[];
  private readonly now: () => number;

  constructor(secrets: () => readonly string[], now: () => number) {
    this.secrets = secrets;
    this.now = now;
  }

  readonly secret = (): string => this.secrets()[0];

  admit(token: string | null): Pass {
    if (token === null || token === '') throw refusal("the token is missing; give one, or the cluster's secret");
    const own = token.length > LONGEST_TOKEN ? undefined : this.secrets().find((secret) => areEqual(secret, token));
    if (own !== undefined) return this.pass(Rights.ALL, own, Infinity);
    const signer = this.signerOf(token);
    if (signer === undefined) throw refusal("the token is not the cluster's secret, nor signed with it");
    const claims = claimsOf(token);
    if (claims === undefined) throw refusal("the token's claims are not those of a firngrid token");
    const holder = digest(holderOf(claims)).toString('base64url').slice(0, HOLDER_LENGTH);
    const pass = this.pass(new Rights(grantOf(claims), holder), signer, (claims.exp ?? Infinity) * 1000);
    const cause = this.now() < (claims.nbf ?? 0) * 1000 ? 'the token is not valid yet' : pass.lapse();
    if (cause !== undefined) throw refusal(cause);
    return pass;
  }

  private signerOf(token: string): string | undefined {
    const dot = token.lastIndexOf('.');
    if (dot < 0 || token.length > LONGEST_TOKEN) return undefined;
    const [signed, signature] = [token.slice(0, dot), token.slice(dot + 1)];
    return this.secrets().find(
      (secret) => secret.length >= SHORTEST_SIGNING_SECRET && areEqual(signatureOf(signed, secret), signature),
    );
  }

  private pass(rights: Rights, secret: string, expiresAt: number): Pass {
    const lapse = (): string | undefined => {
      if (this.now() >= expiresAt) return 'the token has expired';
      return this.secrets().includes(secret) ? undefined : 'the secret has been withdrawn';
    };
    return { rights, lapse };
  }
}

/** A file of secrets has one a line. A line that begins with `#` is a comment. */
export function secretLines(text: string): string[] {
  return text.split(/\r?\n/).filter((line) => !/^\s*(#|$)/.test(line));
}

export function checkedSecrets(secrets: string[]): string[] {
  if (secrets.length === 0 || secrets.some((secret) => secret === '' || secret.length > LONGEST_SECRET))
    throw invalidOption(`the secret must have 1 to ${LONGEST_SECRET} characters`);
  if (secrets.length > MOST_SECRETS) throw invalidOption(`there may be ${MOST_SECRETS} secrets at once, one a line`);
  if (secrets.length > 1 && secrets.some((secret) => secret.length < SHORTEST_OF_SEVERAL))
    throw invalidOption(`each line is a secret of its own, so each needs ${SHORTEST_OF_SEVERAL} characters at least`);
  return secrets;
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

/** Compares digests, which have one length, so that timing tells nothing about either text. */
function areEqual(left: string, right: string): boolean {
  return timingSafeEqual(digest(left), digest(right));
}

function refusal(cause: string): GridError {
  return new GridError('UNAUTHORIZED', cause);
}
