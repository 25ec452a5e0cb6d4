import { createHash, createHmac, pbkdf2Sync, randomBytes, timingSafeEqual } from 'node:crypto';
import { violation } from './inbox.ts';

export const MECHANISM = 'SCRAM-SHA-256';

const ITERATIONS = 4096;
const KEY_BYTES = 32;
const RANDOM_BYTES = 18;
const CLIENT_FIRST = /^([ny],,)(n=[^,]*,r=([\x21-\x2b\x2d-\x7e]+)(?:,.*)?)$/s;
const CLIENT_FINAL = /^(c=([^,]*),r=([^,]*)(?:,[^,]*)*),p=([^,]*)$/;

export interface Challenge {
  readonly message: string;
  /** Takes the client's proof. Gives the secret that it proves, if any, and the server's own proof. */
  answer(clientFinal: string): { readonly secret: string; readonly serverFinal: string } | undefined;
}

interface Keys {
  readonly secret: string;
  readonly storedKey: Buffer;
  readonly serverKey: Buffer;
}

/** The server's side of RFC 7677, without channel binding. The secret never crosses the network. */
export class Scram {
  private readonly salt: Buffer = randomBytes(RANDOM_BYTES);
  private readonly secrets: () => readonly string[];
  private keys: readonly Keys[] = [];

  constructor(secrets: () => readonly string[]) {
    this.secrets = secrets;
  }

  challenge(clientFirst: string): Challenge {
    const [, header, bare, clientNonce] = CLIENT_FIRST.exec(clientFirst) ?? malformed();
    const nonce = clientNonce + randomBytes(RANDOM_BYTES).toString('base64');
    const message = `r=${nonce},s=${this.salt.toString('base64')},i=${ITERATIONS}`;
    const answer: Challenge['answer'] = (clientFinal) => {
      const [, withoutProof, binding, repeatedNonce, encodedProof] = CLIENT_FINAL.exec(clientFinal) ?? malformed();
      const proof = Buffer.from(encodedProof, 'base64');
      if (binding !== btoa(header) || repeatedNonce !== nonce || proof.length !== KEY_BYTES) malformed();
      const exchange = `${bare},${message},${withoutProof}`;
      this.keys = this.secrets().map((secret) => this.keysOf(secret));
      const proven = this.keys.find(({ storedKey }) => {
        const clientKey = sign(storedKey, exchange).map((byte, at) => byte ^ proof[at]);
        return timingSafeEqual(digest(clientKey), storedKey);
      });
      return (
        proven && { secret: proven.secret, serverFinal: `v=${sign(proven.serverKey, exchange).toString('base64')}` }
      );
    };
    return { message, answer };
  }

  private keysOf(secret: string): Keys {
    const known = this.keys.find((keys) => keys.secret === secret);
    if (known !== undefined) return known;
    const salted = pbkdf2Sync(secret.normalize('NFKC'), this.salt, ITERATIONS, KEY_BYTES, 'sha256');
    return { secret, storedKey: digest(sign(salted, 'Client Key')), serverKey: sign(salted, 'Server Key') };
  }
}

function sign(key: Uint8Array, text: string): Buffer {
  return createHmac('sha256', key).update(text).digest();
}

function digest(bytes: Uint8Array): Buffer {
  return createHash('sha256').update(bytes).digest();
}

function malformed(): never {
  throw violation('malformed SCRAM message');
}
