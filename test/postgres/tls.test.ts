import { expect } from 'chai';
import { execFile } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { connect as connectTcp } from 'node:net';
import { join } from 'node:path';
import { connect as connectTls, type TLSSocket } from 'node:tls';
import { connect } from '../../src/index.ts';
import { type Guarded, guardedCluster, schema, SECRET, tokenFor } from '../access/fixture.ts';
import { issueCertificate, makeAuthority } from '../etcd/certificates.ts';
import { expectRejection } from '../platform/rejection.ts';
import { runCommand, scratchFolder, until } from '../support/processes.ts';

const SSL_REQUEST = Buffer.from([0, 0, 0, 8, 4, 210, 22, 47]);

function psql(port: number, settings: string, password: string, sql: string): Promise<string> {
  const args = ['-XAt', '-c', sql, `host=127.0.0.1 port=${port} dbname=grid ${settings}`];
  return new Promise((resolve) =>
    execFile('psql', args, { env: { PATH: process.env.PATH, PGPASSWORD: password } }, (_, out, errors) =>
      resolve(out + errors),
    ),
  );
}

describe('a cluster with TLS', () => {
  const authority = makeAuthority();
  const ca = readFileSync(authority.cert, 'utf8');
  const files = { ...issueCertificate(authority), ca: authority.cert };
  const verified = `sslmode=verify-full sslrootcert=${authority.cert}`;
  let cluster: Guarded;

  before(async () => (cluster = await guardedCluster(2, { tls: files })));
  after(() => cluster.close());

  async function serialAt(port: number, isPostgres: boolean) {
    const socket = connectTcp(port, '127.0.0.1');
    if (isPostgres) {
      socket.write(SSL_REQUEST);
      await once(socket, 'data');
    }
    const secure: TLSSocket = connectTls({ socket, host: '127.0.0.1', ca });
    await once(secure, 'secureConnect');
    const { serialNumber } = secure.getPeerCertificate();
    secure.destroy();
    return serialNumber;
  }

  it('joins, replicates and serves over it, and in no other way', async () => {
    const { nodes, healthy } = await cluster.grid.status();
    expect([healthy, ...nodes.map(({ url, backs }) => url.startsWith('wss://') && backs > 0)]).to.deep.equal([
      true,
      true,
      true,
    ]);
    await expectRejection(connect(cluster.url, { schema, token: SECRET }), 'UNAVAILABLE', /certificate/);
    await expectRejection(connect(cluster.url.replace('wss', 'ws'), { schema, token: SECRET }), 'UNAVAILABLE');
  });

  it('does not take in a node that cannot verify its members', async () => {
    const stranger = makeAuthority();
    const tls = { ...issueCertificate(stranger), ca: stranger.cert };
    const { epoch } = await cluster.grid.status();
    await expectRejection(cluster.serve({ tls }), 'UNAUTHORIZED', /certificate/);
    expect(await cluster.grid.status()).to.include({ epoch, healthy: true });
  });

  it('does not take in a node that its members could not verify', async () => {
    const tls = { ...issueCertificate(makeAuthority()), ca: authority.cert };
    await expectRejection(cluster.serve({ tls }), 'UNAUTHORIZED', /certificate/);
  });

  it('serves psql with the secret or a token, and never in the clear', async () => {
    const ask = (settings: string, password: string, sql = 'select id from sale') =>
      psql(cluster.postgresPort, settings, password, sql);
    const token = tokenFor({ read: ['sale'] });
    expect(await ask(`user=anyone require_auth=scram-sha-256 ${verified}`, SECRET)).to.equal('1\n');
    expect(await ask(`user=token ${verified}`, token)).to.equal('1\n');
    expect(await ask(`user=token ${verified}`, token, 'select * from customer')).to.include('read right on customer');
    expect(await ask(`user=anyone ${verified}`, token)).to.include('if the user is "token"');
    expect(await ask('user=token sslmode=disable', token)).to.include('this node needs TLS');
  });

  it('takes nothing that came in the clear with the request for TLS', async () => {
    const socket = connectTcp(cluster.postgresPort, '127.0.0.1');
    socket.write(Buffer.concat([SSL_REQUEST, Buffer.from('more')]));
    expect(Buffer.concat(await socket.toArray()).toString()).to.include('unencrypted data');
  });

  it('takes up a renewed certificate at both ports, but not half of one', async () => {
    const serials = () =>
      Promise.all([serialAt(Number(new URL(cluster.url).port), false), serialAt(cluster.postgresPort, true)]);
    const [before] = await serials();
    const renewed = issueCertificate(authority);
    const { serialNumber } = new X509Certificate(readFileSync(renewed.cert));
    copyFileSync(renewed.cert, files.cert);
    await until('a warning', () => cluster.logged.some((line) => line.includes('key does not belong')));
    expect(await serials()).to.deep.equal([before, before]);
    copyFileSync(renewed.key, files.key);
    await until('the new certificate', async () => (await serials()).every((serial) => serial === serialNumber));
    expect(await cluster.grid.tables.sale.count()).to.equal(1);
    expect(cluster.logged.join('')).not.to.include('PRIVATE KEY');
  });

  it('is run from the command line', async () => {
    const folder = scratchFolder();
    const [secretFile, tokenFile, ddl] = ['secret', 'token', 'schema.sql'].map((name) => join(folder, name));
    writeFileSync(secretFile, `${SECRET}\n`);
    writeFileSync(ddl, 'create table a (id int primary key); create table b (id int primary key);');
    const tls = ['--tls-cert', files.cert, '--tls-key', files.key, '--tls-ca', files.ca];
    const place = [
      '--port',
      '0',
      '--pg-port',
      '0',
      '--partitions',
      '4',
      '--memory',
      '--coordinator',
      join(folder, 'map'),
    ];
    const node = runCommand(['node', ...place, '--secret-file', secretFile, ...tls]);
    try {
      const [, url, pgPort] = await node.printed(/ready at (wss:\S+).*port (\d+)/);
      const run = async (...args: string[]) => {
        const program = runCommand(args, { FIRNGRID_URL: url, FIRNGRID_TLS_CA: files.ca });
        return { code: await program.exited, output: program.output };
      };
      const [pushed, made] = await Promise.all([
        run('schema', 'push', ddl, '--token-file', secretFile),
        run('token', '--secret-file', secretFile, '--write', 'a', '--expires', '5m'),
      ]);
      expect([pushed.code, made.code], pushed.output + made.output).to.deep.equal([0, 0]);
      writeFileSync(tokenFile, made.output);
      const { output } = await run('sql', 'insert into a values (7); select * from b', '--token-file', tokenFile);
      expect(output).to.include('42501: the token lacks the read right on b');
      expect(
        await psql(Number(pgPort), `user=token ${verified}`, made.output.trim(), 'select count(*) from a'),
      ).to.equal('0\n');
      expect(node.output).not.to.include(SECRET).and.not.to.include(made.output.trim());
    } finally {
      await node.end();
    }
  });
});
