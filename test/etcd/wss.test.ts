import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect as connectTcp } from 'node:net';
import { pipeline } from 'node:stream';
import { createServer, type Server } from 'node:tls';
import { connect } from '../../src/index.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { type ServedNode, serveNode } from '../../src/platform/serve.ts';
import { expectStocked, schema, stock } from '../platform/library.ts';
import { expectRejection } from '../platform/rejection.ts';
import { freePorts } from '../support/processes.ts';
import { issueCertificate, makeAuthority } from './certificates.ts';

describe('a node behind a TLS proxy', () => {
  let proxy: Server;
  let served: ServedNode;
  let ca: Buffer;

  before(async () => {
    const authority = makeAuthority();
    const identity = issueCertificate(authority);
    const [port] = await freePorts(1);
    ca = readFileSync(authority.cert);
    proxy = createServer({ cert: readFileSync(identity.cert), key: readFileSync(identity.key) }, (client) => {
      pipeline(client, connectTcp(port, '127.0.0.1'), client, () => {});
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    const advertise = `wss://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    served = await serveNode({ coordinator: new MemoryCoordinator(), port, advertise });
  });

  after(async () => {
    await served.close();
    proxy.close();
  });

  it('serves a client that trusts its CA', async () => {
    const grid = await connect(served.url, { schema, tls: { ca } });
    await stock(grid);
    await expectStocked(grid).finally(() => grid.close());
  });

  it('is not trusted otherwise', async () => {
    await expectRejection(connect(served.url, { schema, timeoutMs: 1000 }), 'UNAVAILABLE', /certificate/);
  });
});
