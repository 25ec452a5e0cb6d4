import type { SecureContext } from 'node:tls';
import { quoted } from '../../sql/errors.ts';
import { reportOf, SessionError } from '../sessions/session-error.ts';
import { Settings } from '../sessions/settings.ts';
import { type Fields, violation } from './inbox.ts';
import type { Line } from './line.ts';
import type { Outbox } from './outbox.ts';
import type { Caller, SignIn } from './sign-in.ts';

const VERSION_3 = 3 << 16;
const CANCEL_REQUEST = 80_877_102;
const SSL_REQUEST = 80_877_103;
const GSS_REQUEST = 80_877_104;

export interface Terms {
  readonly signIn: SignIn;
  /** With one, a session must use TLS, unless `allowsCleartext`. */
  readonly secureContext: SecureContext | undefined;
  readonly allowsCleartext: boolean;
}

export type Opening = { readonly settings: Settings; readonly caller: Caller } | { readonly cancels: string };

/** Takes a connection from its first byte until it is authenticated, or turns out to be a request to cancel. */
export async function startUp(line: Line, { signIn, secureContext, allowsCleartext }: Terms): Promise<Opening> {
  const next = async (): Promise<Fields> => {
    await line.outbox.flush();
    const message = await line.inbox.next();
    if (message === undefined) throw violation('expected a startup message');
    return message;
  };

  let startup = await next();
  let version = startup.int32();
  for (const unasked = new Set([SSL_REQUEST, GSS_REQUEST]); unasked.delete(version);) {
    if (version === SSL_REQUEST && secureContext !== undefined) line.encrypt(secureContext);
    else line.outbox.bytes(Buffer.from('N'));
    startup = await next();
    version = startup.int32();
  }
  // Most drivers cancel in the clear.
  if (version === CANCEL_REQUEST) return { cancels: startup.bytes().toString('hex') };
  if (version >>> 16 !== VERSION_3 >>> 16)
    throw new SessionError('featureNotSupported', 'only protocol 3.0 is supported');
  if (secureContext !== undefined && !line.isEncrypted && !allowsCleartext)
    throw new SessionError('invalidAuthorization', 'this node needs TLS: connect with sslmode=verify-full');
  const parameters = new Map<string, string>();
  for (let name = startup.text(); name !== ''; name = startup.text()) parameters.set(name, startup.text());
  negotiate(line.outbox, version, parameters);
  line.inbox.areKindsSent = true;
  const caller = await signIn.run(line, parameters.get('user'));
  return { settings: settingsOf(parameters, line.outbox), caller };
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
