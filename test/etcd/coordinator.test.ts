import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { expect } from 'chai';
import type { Coordinator } from '../../src/base/coordinator.ts';
import { openCoordinator } from '../../src/platform/coordinators.ts';
import type { EtcdOptions } from '../../src/platform/etcd-gateway.ts';
import { coordinatorContract } from '../platform/coordinator-contract.ts';
import { expectRejection } from '../platform/rejection.ts';
import { freePorts, until } from '../support/processes.ts';
import { issueCertificate, makeAuthority } from './certificates.ts';
import { type EtcdMember, freshAddress, startEtcd, stopEtcd } from './etcd-server.ts';

const readOnceAvailable = (coordinator: Coordinator) => until('a read', () => coordinator.read().catch(() => null));

describe('the etcd coordinator', () => {
  let etcd: EtcdMember[];
  before(async () => (etcd = await startEtcd({ members: 3 })));
  after(() => stopEtcd(etcd));

  coordinatorContract(() => {
    const name = freshAddress(etcd).split('/').at(-1);
    let handles = 0;
    return () => openCoordinator(`etcd://${etcd[handles++ % 3].endpoint}/${name}`);
  });

  it('gives a plain answer through the next endpoint when one refuses connections', async () => {
    const [port] = await freePorts(1);
    const address = freshAddress([{ endpoint: `127.0.0.1:${port}` }, etcd[0]]);
    expect(await openCoordinator(address).swap(0, 'first')).to.equal(true);
    expect(await openCoordinator(address).swap(0, 'second')).to.equal(false);
  });

  it('never answers "no" to a swap that landed but whose answer was lost', async () => {
    const answerEater = createServer((client) => {
      const server = connect(Number(etcd[0].endpoint.split(':')[1]), '127.0.0.1');
      client.pipe(server);
      server.once('data', () => [client, server].forEach((socket) => socket.destroy()));
    }).listen(0, '127.0.0.1');
    await once(answerEater, 'listening');
    const lossy = { endpoint: `127.0.0.1:${(answerEater.address() as AddressInfo).port}` };
    const coordinator = openCoordinator(freshAddress([lossy, etcd[1]]));
    await expectRejection(coordinator.swap(0, 'landed'), 'OUTCOME_UNKNOWN').finally(() => answerEater.close());
    expect(await coordinator.read()).to.deep.equal({ version: 1, text: 'landed' });
  });

  it('carries on past each member going silent, and fails without a quorum', async () => {
    const coordinator = openCoordinator(freshAddress(etcd));
    for (const [version, member] of etcd.entries()) {
      member.program.signal('SIGSTOP');
      expect((await readOnceAvailable(coordinator)).version).to.equal(version);
      expect(await coordinator.swap(version, 'map')).to.equal(true);
      member.program.signal('SIGCONT');
    }
    await stopEtcd(etcd.slice(1));
    await expectRejection(coordinator.read(), 'UNAVAILABLE', /no answer in \d+ ms/);
    await etcd[1].start();
    expect(await readOnceAvailable(coordinator)).to.deep.equal({ version: 3, text: 'map' });
  });
});

describe('the etcd coordinator, with TLS and a password', () => {
  let etcd: EtcdMember[];
  let options: EtcdOptions;
  let etcdctl: (...args: string[]) => unknown;

  before(async () => {
    const authority = makeAuthority();
    const [server, client] = [issueCertificate(authority), issueCertificate(authority)];
    const tls = ['--cert-file', server.cert, '--key-file', server.key, '--trusted-ca-file', authority.cert];
    etcd = await startEtcd({ scheme: 'https', args: [...tls, '--client-cert-auth', '--bcrypt-cost=4'] });
    const target = [`--endpoints=https://${etcd[0].endpoint}`, `--cacert=${authority.cert}`];
    const identity = [`--cert=${client.cert}`, `--key=${client.key}`];
    etcdctl = (...args) =>
      execFileSync(process.env.ETCDCTL ?? 'etcdctl', [...target, ...identity, ...args], { stdio: 'pipe' });
    etcdctl('user', 'add', 'root:root-password');
    etcdctl('user', 'add', 'idle:idle-password');
    etcdctl('user', 'add', 'grid:grid-password');
    etcdctl('role', 'add', 'grid');
    etcdctl('role', 'grant-permission', 'grid', '--prefix', 'readwrite', 'firngrid/');
    etcdctl('user', 'grant-role', 'grid', 'grid');
    etcdctl('auth', 'enable');
    const [ca, cert, key] = [authority.cert, client.cert, client.key].map((file) => readFileSync(file));
    options = { ca, cert, key, user: 'grid', password: 'grid-password' };
  });
  after(() => stopEtcd(etcd));

  const readWith = (changes: EtcdOptions) => openCoordinator(freshAddress(etcd), { ...options, ...changes }).read();

  coordinatorContract(() => {
    const address = freshAddress(etcd);
    return () => openCoordinator(address, options);
  });

  it('is refused with a wrong password, with none, or without permission', async () => {
    const error = await expectRejection(readWith({ password: 'hunter2' }), 'UNAUTHORIZED', /authentication failed/);
    expect(error.message).not.to.include('hunter2');
    await expectRejection(readWith({ user: undefined, password: undefined }), 'UNAUTHORIZED');
    await expectRejection(readWith({ user: 'idle', password: 'idle-password' }), 'UNAUTHORIZED', /permission denied/);
  });

  it('trusts only its CA, and needs its certificate', async () => {
    await expectRejection(readWith({ ca: readFileSync(makeAuthority().cert) }), 'UNAVAILABLE', /certificate/);
    await expectRejection(readWith({ cert: undefined, key: undefined }), 'UNAVAILABLE');
  });

  it('logs in again when its token is revoked, and still gives a plain answer', async () => {
    const coordinator = openCoordinator(freshAddress(etcd), options);
    expect(await coordinator.swap(0, 'first')).to.equal(true);
    const revokeTokens = () => {
      etcdctl('--user=root:root-password', 'auth', 'disable');
      etcdctl('auth', 'enable');
    };
    revokeTokens();
    expect(await coordinator.swap(0, 'late')).to.equal(false);
    revokeTokens();
    expect(await coordinator.swap(1, 'second')).to.equal(true);
    await stopEtcd(etcd);
    await etcd[0].start();
    expect(await readOnceAvailable(coordinator)).to.deep.equal({ version: 2, text: 'second' });
  });
});
