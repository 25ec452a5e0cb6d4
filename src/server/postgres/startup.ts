import { quoted } from '../../sql/errors.ts';
import { reportOf, SessionError } from '../sessions/session-error.ts';
import { Settings } from '../sessions/settings.ts';
import { type Fields, type Inbox, textOf, violation } from './inbox.ts';
import type { Outbox } from './outbox.ts';
import { MECHANISM, type Scram } from './scram.ts';

const VERSION_3 = 3 << 16;
const CANCEL_REQUEST = 80_877_102;
const ENCRYPTION_REQUESTS = [80_877_103, 80_877_104];
const AUTHENTICATION = { ok: 0, sasl: 10, saslContinue: 11, saslFinal: 12 } as const;

export type Opening = { readonly settings: Settings } | { readonly cancels: string };

/** Takes a connection from its first byte until it is authenticated, or turns out to be a request to cancel. */
export async function startUp(inbox: Inbox, outbox: Outbox, scram: Scram | undefined): Promise<Opening> {
  const next = async (): Promise<Fields> => {
    await outbox.flush();
    const message = await inbox.next();
    if (message === undefined || (inbox.areKindsSent && message.kind !== 'p'))
      throw violation('expected a SASL response');
    return message;
  };
  const tell = (code: number, text: string = ''): void =>
    outbox.message('R', () => {
      outbox.int32(code);
      outbox.bytes(Buffer.from(text));
    });

  let startup = await next();
  let version = startup.int32();
  for (const refused = new Set<number>(); ENCRYPTION_REQUESTS.includes(version) && !refused.has(version);) {
    refused.add(version);
    outbox.bytes(Buffer.from('N'));
    startup = await next();
    version = startup.int32();
  }
  if (version === CANCEL_REQUEST) return { cancels: startup.bytes().toString('hex') };
  if (version >>> 16 !== VERSION_3 >>> 16)
    throw new SessionError('featureNotSupported', 'only protocol 3.0 is supported');
  const parameters = new Map<string, string>();
  for (let name = startup.text(); name !== ''; name = startup.text()) parameters.set(name, startup.text());
  negotiate(outbox, version, parameters);
  inbox.areKindsSent = true;

  if (scram !== undefined) {
    tell(AUTHENTICATION.sasl, `${MECHANISM}\0\0`);
    const first = await next();
    if (first.text() !== MECHANISM) throw violation(`the only SASL mechanism is ${MECHANISM}`);
    const challenge = scram.challenge(textOf(first.value() ?? new Uint8Array(0)));
    tell(AUTHENTICATION.saslContinue, challenge.message);
    tell(AUTHENTICATION.saslFinal, challenge.answer(textOf((await next()).bytes())));
  }
  tell(AUTHENTICATION.ok);
  return { settings: settingsOf(parameters, outbox) };
}

/** Tells a newer client to do without its minor version and its options. */
function negotiate(outbox: Outbox, version: number, parameters: Map<string, string>): void {
  const options = [...parameters.keys()].filter((name) => name.startsWith('_pq_.'));
  if (version === VERSION_3 && options.length === 0) return;
  outbox.message('v', () => {
    outbox.int32(VERSION_3);
    outbox.int32(options.length);
    for (const name of options) outbox.text(name);
  });
  for (const name of options) parameters.delete(name);
}

function settingsOf(parameters: ReadonlyMap<string, string>, outbox: Outbox): Settings {
  let settings = new Settings();
  for (const [name, value] of [...parameters, ...optionsIn(parameters.get('options') ?? '')]) {
    if (name === 'user' || name === 'database' || name === 'options') continue;
    try {
      settings = settings.with(name, value);
    } catch (error) {
      // JDBC always names its own zone, and then goes by the one that the server reports.
      if (name.toLowerCase() !== 'timezone') throw error;
      outbox.report('WARNING', reportOf(error));
    }
  }
  return settings;
}

/** `-c name=value` and `--name=value`, in which a backslash keeps a space. */
function optionsIn(options: string): (readonly [name: string, value: string])[] {
  const words = (options.match(/(?:\\.|\S)+/gs) ?? []).filter((word) => word !== '-c');
  return words.map((word) => {
    const match = /^(?:--|-c)?([^=]+)=(.*)$/s.exec(word.replace(/\\(.)/gs, '$1'));
    if (match === null) throw new SessionError('syntaxError', `invalid option ${quoted(word)}`);
    return [match[1].replaceAll('-', '_'), match[2]];
  });
}
