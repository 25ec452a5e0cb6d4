import { once } from 'node:events';
import { Agent as HttpAgent, type IncomingMessage, request } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { text } from 'node:stream/consumers';
import { createSecureContext, type SecureContextOptions } from 'node:tls';
import { GridError, messageOf } from '../base/errors.ts';
import { invalidOption } from '../base/options.ts';
import { describeFailure, isRefused } from './system-error.ts';

export interface EtcdOptions extends Pick<SecureContextOptions, 'ca' | 'cert' | 'key'> {
  readonly user?: string;
  readonly password?: string;
}

export interface Answer<Body> {
  readonly body: Body;
  /** An earlier attempt at this call got no answer, and may have been applied. */
  readonly repeated: boolean;
}

/** etcd hashes the password, which is slow by design. */
const LOGIN_TIMEOUT_MS = 2000;
const STALE_TOKEN = /invalid auth token|revision of auth store is old/;
const DENIED = /authentication failed|authentication is not enabled|permission denied|user name is empty|CommonName/;

function agentFor(secure: boolean, { ca, cert, key }: EtcdOptions): HttpAgent {
  // Idle kept-alive sockets do not hold the process open, so an agent needs no closing.
  if (!secure) return new HttpAgent({ keepAlive: true });
  try {
    return new HttpsAgent({ keepAlive: true, secureContext: createSecureContext({ ca, cert, key }) });
  } catch (error) {
    throw invalidOption(`cannot use the certificate and key for etcd: ${messageOf(error)}`);
  }
}

/** Calls etcd's JSON gateway. It stays with an endpoint while that answers, and logs in again when a token expires. */
export class EtcdGateway {
  private readonly endpoints: readonly URL[];
  private readonly options: EtcdOptions;
  private readonly agent: HttpAgent;
  private readonly tokens: Map<URL, string> = new Map();
  private preferred: number = 0;

  constructor(endpoints: readonly URL[], options: EtcdOptions) {
    this.endpoints = endpoints;
    this.options = options;
    this.agent = agentFor(endpoints[0].protocol === 'https:', options);
  }

  /** Tries each endpoint once, for `timeoutMs`. */
  async call<Body>(path: string, body: object, timeoutMs: number): Promise<Answer<Body>> {
    const failures: string[] = [];
    const first = this.preferred;
    let repeated = false;
    for (let step = 0; step < this.endpoints.length; step++) {
      const index = (first + step) % this.endpoints.length;
      const endpoint = this.endpoints[index];
      try {
        const answer = await this.postAsUser<Body>(endpoint, path, body, timeoutMs);
        this.preferred = index;
        return { body: answer, repeated };
      } catch (error) {
        const failure = `${endpoint.host}: ${describeFailure(error)}`;
        if (DENIED.test(messageOf(error))) throw new GridError('UNAUTHORIZED', `etcd refused access at ${failure}`);
        repeated ||= !isRefused(error);
        failures.push(failure);
      }
    }
    throw new GridError('UNAVAILABLE', `no etcd endpoint answered (${failures.join('; ')})`);
  }

  private async postAsUser<Body>(endpoint: URL, path: string, body: object, timeoutMs: number): Promise<Body> {
    const { user: name, password } = this.options;
    if (name === undefined) return this.post(endpoint, path, body, timeoutMs);
    const known = this.tokens.get(endpoint);
    if (known !== undefined) {
      try {
        return await this.post(endpoint, path, body, timeoutMs, known);
      } catch (error) {
        // etcd applies nothing under a stale token, so sending the call again cannot repeat it.
        if (!STALE_TOKEN.test(messageOf(error))) throw error;
      }
    }
    const login = { name, password };
    const { token } = await this.post<{ token: string }>(endpoint, 'auth/authenticate', login, LOGIN_TIMEOUT_MS);
    this.tokens.set(endpoint, token);
    return this.post(endpoint, path, body, timeoutMs, token);
  }

  private async post<Body>(
    endpoint: URL,
    path: string,
    body: object,
    timeoutMs: number,
    token?: string,
  ): Promise<Body> {
    const signal = AbortSignal.timeout(timeoutMs);
    const headers = token === undefined ? {} : { authorization: token };
    const sent = request(new URL(`/v3/${path}`, endpoint), { method: 'POST', agent: this.agent, headers, signal });
    // A failure after the response has begun also ends the response, and is reported from there.
    sent.on('error', () => {}).end(JSON.stringify(body));
    try {
      const [response] = (await once(sent, 'response')) as [IncomingMessage];
      const reply = await text(response);
      if (response.statusCode !== 200) throw new Error(`status ${response.statusCode}, ${causeIn(reply)}`);
      const answer = JSON.parse(reply) as Body & { header?: unknown };
      // Empty fields are left out, so any other server's `{}` would read as "no map" or "not swapped".
      if (answer.header === undefined) throw new Error('the answer is not from etcd');
      return answer;
    } catch (error) {
      throw signal.aborted ? new Error(`no answer in ${timeoutMs} ms`) : error;
    }
  }
}

/** The gateway's errors are JSON with a `message`; those of the server in front of it are plain text. */
function causeIn(reply: string): string {
  return JSON.stringify((/"message":\s*"([^"]*)"/.exec(reply)?.[1] ?? reply.trim()).slice(0, 200));
}
