import { createHash, createHmac, pbkdf2Sync, randomBytes, timingSafeEqual } from 'node:crypto';
import { SessionError } from '../sessions/session-error.ts';
import { violation } from './inbox.ts';

export const MECHANISM = 'SCRAM-SHA-256';

const ITERATIONS = 4096;
const KEY_BYTES = 32;
const RANDOM_BYTES = 18;
const CLIENT_FIRST = /^([ny],,)(n=[^,]*,r=([\x21-\x2b\x2d-\x7e]+)(?:,.*)?)$/s;
const CLIENT_FINAL = /^(c=([^,]*),r=([^,]*)(?:,[^,]*)*),p=([^,]*)$/;

export interface Challenge {
  readonly message: string;
  /** Takes the client's proof, and gives the server's. */
  answer(clientFinal: string): string;
}

/** The server's side of RFC 7677, without channel binding. The secret never crosses the network. */
export class Scram {
  private readonly salt: Buffer = randomBytes(RANDOM_BYTES);
  private readonly storedKey: Buffer;
  private readonly serverKey: Buffer;

  constructor(secret: string) {
    const salted = pbkdf2Sync(secret.normalize('NFKC'), this.salt, ITERATIONS, KEY_BYTES, 'sha256');
    this.storedKey = digest(sign(salted, 'Client Key'));
    this.serverKey = sign(salted, 'Server Key');
  }

  challenge(clientFirst: string): Challenge {
    const [, header, bare, clientNonce] = CLIENT_FIRST.exec(clientFirst) ?? malformed();
    const nonce = clientNonce + randomBytes(RANDOM_BYTES).toString('base64');
    const message = `r=${nonce},s=${this.salt.toString('base64')},i=${ITERATIONS}`;
    const answer = (clientFinal: string): string => {
      const [, withoutProof, binding, repeatedNonce, encodedProof] = CLIENT_FINAL.exec(clientFinal) ?? malformed();
      const proof = Buffer.from(encodedProof, 'base64');
      if (binding !== btoa(header) || repeatedNonce !== nonce || proof.length !== KEY_BYTES) malformed();
      const exchange = `${bare},${message},${withoutProof}`;
      const clientKey = sign(this.storedKey, exchange).map((byte, at) => byte ^ proof[at]);
      if (!timingSafeEqual(digest(clientKey), this.storedKey))
        throw new SessionError(
          'invalidPassword',
          "password authentication failed: the password is the cluster's secret",
        );
      return `v=${sign(this.serverKey, exchange).toString('base64')}`;
    };
    return { message, answer };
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
