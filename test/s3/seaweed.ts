import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { Agent, createServer, type IncomingMessage, request, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { AwsClient } from 'aws4fetch';
import type { S3Options } from '../../src/index.ts';
import { freePorts, Program, scratchFolder, until } from '../support/processes.ts';

const KEYS = { accessKeyId: 'test-access-key', secretAccessKey: 'test-secret-key' };
const BUCKET = 'firngrid';

/** A real S3 server on loopback. The program is `$WEED`, or `weed` on the PATH. */
class Seaweed {
  endpoint!: string;
  private program: Program | undefined;
  private prefixes = 0;

  async start() {
    const folder = scratchFolder();
    const credentials = [{ accessKey: KEYS.accessKeyId, secretKey: KEYS.secretAccessKey }];
    const identities = [{ name: 'test', credentials, actions: ['Admin', 'Read', 'Write', 'List'] }];
    writeFileSync(join(folder, 'identities.json'), JSON.stringify({ identities }));
    const ports = await freePorts(8);
    const flags = {
      dir: folder,
      ip: '127.0.0.1',
      'ip.bind': '127.0.0.1',
      'master.telemetry': false,
      'master.peers': 'none',
      'master.volumeSizeLimitMB': 64,
      'volume.max': 50,
      'filer.localSocket': join(folder, 'filer.sock'),
      s3: true,
      's3.localSocket': join(folder, 's3.sock'),
      's3.port.iceberg': 0,
      's3.config': join(folder, 'identities.json'),
    };
    const portFlags = ['s3', 'master', 'volume', 'filer'].flatMap((part, at) => [
      `-${part}.port=${ports[at]}`,
      `-${part}.port.grpc=${ports[at + 4]}`,
    ]);
    const args = [...Object.entries(flags).map(([name, value]) => `-${name}=${value}`), ...portFlags];
    this.program = new Program(process.env.WEED ?? 'weed', ['server', ...args]);
    this.endpoint = `http://127.0.0.1:${ports[0]}`;
    const client = new AwsClient({ ...KEYS, service: 's3', region: 'us-east-1', retries: 0 });
    await until('the S3 server to make a bucket', async () => {
      if (!this.program!.alive) throw new Error(`weed ended early:\n${this.program!.output}`);
      return (await client.fetch(`${this.endpoint}/${BUCKET}`, { method: 'PUT' }).catch(() => undefined))?.ok;
    });
  }

  /** A prefix that nobody has used yet. */
  fresh(): S3Options {
    return { url: `s3://${BUCKET}/tests/${++this.prefixes}`, endpoint: this.endpoint, ...KEYS };
  }

  async stop() {
    await this.program?.end();
  }
}

let shared: Promise<Seaweed> | undefined;

after(async () => (await shared)?.stop());

/** One server for all the tests, since it takes seconds to start. */
export function seaweed() {
  const server = new Seaweed();
  return (shared ??= server.start().then(() => server));
}

/** Stands before the server, to count requests and to break uploads. */
export class Relay {
  /** Such as `GET /firngrid/…`. */
  readonly requests: string[] = [];
  /** A request for which this holds is passed on with half of its body, and then both sockets are closed. */
  breaks: (line: string) => boolean = () => false;
  private readonly agent = new Agent({ keepAlive: true });
  private server!: Server;

  async start(bucket: S3Options): Promise<S3Options> {
    this.server = createServer((incoming, response) => {
      const { method, url, headers } = incoming;
      this.requests.push(`${method} ${url}`);
      const passed = request(bucket.endpoint + url, { method, headers, agent: this.agent });
      passed.on('error', () => response.destroy());
      if (this.breaks(`${method} ${url}`)) {
        incoming.once('data', (body: Buffer) =>
          passed.write(body.subarray(0, body.length / 2), () => passed.destroy()),
        );
        return;
      }
      incoming.pipe(passed).on('response', (answer: IncomingMessage) => {
        answer.pipe(response.writeHead(answer.statusCode!, answer.headers));
      });
    }).listen(0, '127.0.0.1');
    await once(this.server, 'listening');
    return { ...bucket, endpoint: `http://127.0.0.1:${(this.server.address() as AddressInfo).port}` };
  }

  /** The requests since the last call. */
  take() {
    return this.requests.splice(0);
  }

  stop() {
    this.server.close().closeAllConnections();
    this.agent.destroy();
  }
}

export function variablesFor({ url, endpoint, accessKeyId, secretAccessKey }: S3Options) {
  return {
    FIRNGRID_BUCKET: url,
    FIRNGRID_S3_ENDPOINT: endpoint,
    FIRNGRID_S3_ACCESS_KEY: accessKeyId,
    FIRNGRID_S3_SECRET_KEY: secretAccessKey,
  };
}
