import { messageOf } from '../../base/errors.ts';
import type { Keyring } from '../../platform/keyring.ts';
import type { Pass } from '../../wire/rights.ts';
import { SessionError } from '../sessions/session-error.ts';
import { type Fields, textOf, violation } from './inbox.ts';
import type { Line } from './line.ts';
import { MECHANISM, Scram } from './scram.ts';

/** SCRAM needs a password that the server knows beforehand, so a token's holder says that it has none such. */
const TOKEN_USER = 'token';
const AUTHENTICATION = { ok: 0, password: 3, sasl: 10, saslContinue: 11, saslFinal: 12 } as const;

export interface Caller {
  /** Undefined for one who proved to have the secret, or where there is none. */
  readonly token: string | undefined;
  readonly pass: Pass | undefined;
}

/** Asks for a password where the cluster has a secret. */
export class SignIn {
  private readonly access: Keyring | undefined;
  private readonly scram: Scram | undefined;

  constructor(access: Keyring | undefined) {
    this.access = access;
    this.scram = access && new Scram(access.secrets);
  }

  async run(line: Line, user: string | undefined): Promise<Caller> {
    let caller: Caller = { token: undefined, pass: undefined };
    if (this.access !== undefined) {
      const isToken = user === TOKEN_USER;
      const password = isToken ? (await ask(line, AUTHENTICATION.password)).text() : await this.provenSecret(line);
      try {
        caller = { token: isToken ? password : undefined, pass: this.access.admit(password) };
      } catch (error) {
        throw refusal(messageOf(error));
      }
    }
    tell(line, AUTHENTICATION.ok);
    return caller;
  }

  private async provenSecret(line: Line): Promise<string> {
    const first = await ask(line, AUTHENTICATION.sasl, `${MECHANISM}\0\0`);
    if (first.text() !== MECHANISM) throw violation(`the only SASL mechanism is ${MECHANISM}`);
    const challenge = this.scram!.challenge(textOf(first.value() ?? new Uint8Array(0)));
    const proven = challenge.answer(textOf((await ask(line, AUTHENTICATION.saslContinue, challenge.message)).bytes()));
    if (proven === undefined)
      throw refusal(`the password is the cluster's secret, or a token if the user is "${TOKEN_USER}"`);
    tell(line, AUTHENTICATION.saslFinal, proven.serverFinal);
    return proven.secret;
  }
}

function tell({ outbox }: Line, code: number, text: string = ''): void {
  outbox.message('R', () => {
    outbox.int32(code);
    outbox.bytes(Buffer.from(text));
  });
}

async function ask(line: Line, code: number, text?: string): Promise<Fields> {
  tell(line, code, text);
  await line.outbox.flush();
  const message = await line.inbox.next();
  if (message?.kind !== 'p') throw violation('expected a password or a SASL response');
  return message;
}

function refusal(cause: string): SessionError {
  return new SessionError('invalidPassword', `password authentication failed: ${cause}`);
}
