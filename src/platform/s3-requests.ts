import { subtle } from 'node:crypto';
import { once } from 'node:events';
import { Agent as HttpAgent, type IncomingMessage, request } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { AwsV4Signer } from 'aws4fetch';
import { GridError } from '../base/errors.ts';
import { type Backoff, backoffMs } from '../client/link/backoff.ts';
import { realRandom } from './random.ts';
import { describeFailure } from './system-error.ts';

const ATTEMPTS = 5;
const BACKOFF: Backoff = { firstMs: 100, longestMs: 2000 };
const SILENCE_MS = 20_000;
/** 409 answers a conditional write that raced with another. */
const PASSING_STATUSES: ReadonlySet<number> = new Set([408, 409, 429, 500, 502, 503, 504]);

export interface S3Access {
  readonly endpoint: URL;
  readonly region: string;
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken: string | undefined;
}

export interface S3Request {
  readonly method: 'GET' | 'PUT' | 'DELETE';
  /** With any query, already escaped. */
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: Uint8Array;
  /** The error code that is an answer, not a failure. */
  readonly tolerated?: string;
}

/** Signs and sends requests to one S3 endpoint. It follows no redirect, so nothing is ever sent anywhere else. */
export class S3Requests {
  // Private to the language, so that printing a bucket cannot show its keys.
  readonly #access: S3Access;
  readonly #signingKeys: Map<string, ArrayBuffer> = new Map();
  private readonly agent: HttpAgent;
  private readonly signal: AbortSignal | undefined;

  constructor(access: S3Access, signal: AbortSignal | undefined) {
    this.#access = access;
    this.signal = signal;
    this.agent = new (access.endpoint.protocol === 'https:' ? HttpsAgent : HttpAgent)({ keepAlive: true });
    signal?.addEventListener('abort', () => this.agent.destroy());
  }

  /** The answer's body, or undefined for the tolerated error. `task` completes "cannot …" in errors. */
  async send(task: string, asked: S3Request): Promise<Buffer | undefined> {
    const failure = `cannot ${task} at ${this.#access.endpoint.host}`;
    for (let attempt = 1; ; attempt++) {
      let problem: string;
      try {
        const { status, body } = await this.exchange(asked);
        if (status < 300) return body;
        // Only the code is repeated: the rest of an error may quote the request, credentials and all.
        const code = /<Code>(\w{1,64})<\/Code>/.exec(body.toString('latin1', 0, 4096))?.[1];
        if (code !== undefined && code === asked.tolerated) return undefined;
        problem = `status ${status}${code === undefined ? '' : `, ${code}`}`;
        const isPassing = PASSING_STATUSES.has(status) || code === 'RequestTimeout';
        if (!isPassing) throw refusal(status, `${failure}: ${problem}`);
      } catch (error) {
        if (error instanceof GridError) throw error;
        problem = describeFailure(error);
      }
      if (attempt === ATTEMPTS || this.signal?.aborted) {
        throw new GridError('UNAVAILABLE', `${failure}, in ${attempt} attempts: ${problem}`);
      }
      await sleep(backoffMs(BACKOFF, attempt, realRandom));
    }
  }

  private async exchange({ method, path, headers, body }: S3Request): Promise<{ status: number; body: Buffer }> {
    const { endpoint, ...keys } = this.#access;
    // A signed hash has the server refuse a body that changed on the way.
    const hash = body && Buffer.from(await subtle.digest('SHA-256', body as Uint8Array<ArrayBuffer>)).toString('hex');
    const signed = await new AwsV4Signer({
      ...keys,
      service: 's3',
      cache: this.#signingKeys,
      method,
      url: endpoint.origin + path,
      headers: hash === undefined ? headers : { ...headers, 'x-amz-content-sha256': hash },
    }).sign();
    this.signal?.throwIfAborted();
    const sent = request(signed.url, {
      method,
      agent: this.agent,
      headers: Object.fromEntries(signed.headers),
      timeout: SILENCE_MS,
    });
    sent.on('timeout', () => sent.destroy(new Error(`no answer in ${SILENCE_MS / 1000} s`)));
    // A failure after the response has begun also ends the response, and is reported from there.
    sent.on('error', () => {}).end(body);
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    return { status: response.statusCode!, body: Buffer.concat(await response.toArray()) };
  }
}

function refusal(status: number, message: string): GridError {
  if (status === 401 || status === 403) return new GridError('UNAUTHORIZED', message);
  if (status === 404) return new GridError('NOT_FOUND', message);
  return new GridError('INVALID_QUERY', `${message}; check the endpoint and region`);
}
