import { spawnSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect } from 'chai';
import { buildProgram } from '../../src/cli/program.ts';
import { connect } from '../../src/index.ts';
import { freePorts, scratchFolder, until } from '../support/processes.ts';
import { folderOf } from '../transfer/files.ts';
import { builtPackage, run, start, startDev, succeed } from './built-package.ts';

const DDL = `
  create table city (id int primary key, name text not null);
  create table visit (id int primary key, city_id int not null references city);`;

async function expectFailure(args: string[], message: string, env?: NodeJS.ProcessEnv) {
  const { code, stderr } = await run(args, env);
  expect(code, stderr).to.equal(1);
  expect(stderr)
    .to.match(/^(?:note: .*\n)*error: \P{Cc}*\n$/u)
    .and.include(message);
}

/** A process that has ended but was not yet reaped does not count. */
function isRunning(pid: number) {
  return /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout);
}

describe('the command line', () => {
  it('has a variable for every option', () => {
    const optionsOf = (command) => [...command.options, ...command.commands.flatMap(optionsOf)];
    const options = optionsOf(buildProgram());
    expect(options.find(({ long }) => long === '--etcd-ca').envVar).to.equal('FIRNGRID_ETCD_CA');
    for (const { envVar, long } of options) expect(envVar, long).to.match(/^FIRNGRID_[A-Z\d_]+$/);
  });

  it('fails with one line', async () => {
    const [closed] = await freePorts(1);
    const folder = folderOf({ 'bad.json': '{', 'bad.sql': 'create tabel x ();' });
    await Promise.all([
      expectFailure(['stauts'], 'Did you mean status?'),
      expectFailure(
        ['node', '--port', '0', '--coordinator', folder, '--data', folder, '--memory'],
        'cannot be used with',
      ),
      expectFailure(['dev', '--port', '0'], 'FIRNGRID_NODES', { FIRNGRID_NODES: '2.5' }),
      expectFailure(['status', '--url', `ws://127.0.0.1:${closed}`, '--timeout', '1'], `127.0.0.1:${closed}`),
      expectFailure(['schema', 'show', join(folder, 'bad.json')], 'bad.json: '),
      expectFailure(['schema', 'show', join(folder, 'bad.sql')], 'tabel'),
      expectFailure(['schema', 'show', join(folder, '\u001b[2J.sql')], '\\u001b[2J.sql'),
    ]);
  });

  it('reads one schema alike from SQL, JSON and TypeScript', async () => {
    const folder = folderOf({ 'schema.sql': DDL });
    const json = await succeed(['schema', 'show', join(folder, 'schema.sql')], { FIRNGRID_JSON: '1' });
    const [jsonFile, module] = [join(folder, 'schema.json'), join(builtPackage(), 'visits.ts')];
    writeFileSync(jsonFile, json);
    writeFileSync(
      module,
      `import { schemaFromJSON } from 'firngrid'; export default schemaFromJSON(${json.trim()} as unknown);`,
    );
    const [fromModule, text] = await Promise.all([
      succeed(['schema', 'show', module, '--json']),
      succeed(['schema', 'show', jsonFile], { FIRNGRID_JSON: '0' }),
    ]);
    expect(fromModule).to.equal(json);
    expect(text)
      .to.include('fact visit, key (id), partitioned by (id)')
      .and.include('reference city (city_id) to city');
  });

  it('replays a simulation from its seed', async () => {
    const reports = await Promise.all([1, 2].map(() => succeed(['sim', '--seed', '7', '--nodes', '2', '--json'])));
    const [first, second] = reports.map((report) => JSON.parse(report));
    expect(first).to.deep.include({ seeds: 1, failures: [] });
    expect(first.traceHash).to.be.a('string').and.equal(second.traceHash);
  });
});

describe('dev', () => {
  it('serves the client commands, outlives its nodes, and cleans up', async () => {
    const dev = await startDev('--nodes', '3', '--partitions', '16');
    const env = { FIRNGRID_URL: dev.url };
    const status = async () => JSON.parse(await succeed(['status', '--json'], env));
    const folder = folderOf({
      'schema.sql': DDL,
      'part.sql': DDL.split(';')[0],
      'city.csv': 'id,name\n1,Oslo\n2,Bern\n',
      'visit.csv': 'id,city_id\n1,1\n',
      'more.txt': 'city_id;id\n1;2\n',
    });
    await expectFailure(['import', folder], 'no schema', env);
    expect(await succeed(['schema', 'push', join(folder, 'schema.sql')], env)).to.include(
      'pushed: 2 tables; facts: visit',
    );
    const [again, imported] = await Promise.all([
      succeed(['schema', 'push', join(folder, 'schema.sql')], env),
      succeed(['import', folder], env),
      expectFailure(['schema', 'push', join(folder, 'part.sql')], 'a dimension table cannot become a fact', env),
      expectFailure(['drain', 'nobody'], dev.url, env),
    ]);
    expect(again).to.include('has this schema already');
    expect(imported).to.include('city: 2 rows\nvisit: 1 row\n');
    await succeed(['import', 'visit', join(folder, 'more.txt')], env);
    expect(await succeed(['status'], env))
      .to.match(/^healthy: 3 nodes, 16 partitions/)
      .and.match(/^visit +fact +2 +2 /m);

    const [, advice] = /add a node with: firngrid (.*)/.exec(dev.output)!;
    const added = start(advice.split(' '));
    const [, addedUrl] = await added.printed(/ready at (\S+)/);
    await succeed(['drain', addedUrl], env);
    expect(await added.exited).to.equal(0);
    expect((await status()).nodes.map(({ pid }) => pid)).to.have.members(dev.pids);

    process.kill(dev.pids[2], 'SIGKILL');
    await dev.printed(/ended \(SIGKILL\)/);
    expect(await dev.end('SIGINT')).to.equal(0);
    expect(dev.pids.filter(isRunning)).to.eql([]);
    expect(readdirSync(dev.temporary)).to.eql([]);
  });

  it('leaves nothing behind when it is killed, not even a stopped node', async () => {
    const dev = await startDev('--nodes', '1', '--partitions', '4');
    expect(dev.pids.filter(isRunning)).to.have.length(1);
    expect(readdirSync(dev.temporary)).to.have.length(1);
    process.kill(dev.pids[0], 'SIGSTOP');
    await dev.end('SIGKILL');
    await until('the clean-up', () => !isRunning(dev.pids[0]) && readdirSync(dev.temporary).length === 0);
  });

  it('says which port is taken, and cleans up', async () => {
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const port = String((server.address() as AddressInfo).port);
    const temporary = scratchFolder();
    await expectFailure(['dev', '--memory', '--nodes', '1', '--port', port], port, { TMPDIR: temporary }).finally(() =>
      server.close(),
    );
    expect(readdirSync(temporary)).to.eql([]);
  });
});

describe('node', () => {
  async function startPair(...args: string[]) {
    const flags = ['--port', '0', '--coordinator', scratchFolder(), '--partitions', '8', ...args];
    const nodes = [start(['node', ...flags]), start(['node', ...flags])];
    const urls = await Promise.all(nodes.map(async (node) => (await node.printed(/ready at (\S+)/))[1]));
    return { nodes, urls };
  }

  it('asks for its secret, and hands rows with no backup over on SIGTERM', async () => {
    const folder = folderOf({ secret: 'sesame\n', 'schema.sql': DDL });
    const { nodes, urls } = await startPair('--backups', '0', '--secret-file', join(folder, 'secret'));
    const env = { FIRNGRID_URL: urls[1], FIRNGRID_TOKEN: 'sesame' };
    await Promise.all([
      expectFailure(['status', '--token', 'wrong'], 'token', env),
      succeed(['schema', 'push', join(folder, 'schema.sql')], env),
    ]);
    const grid = await connect(urls, { token: 'sesame' });
    try {
      await grid.tables.city.insertMany(Array.from({ length: 100 }, (_, id) => ({ id, name: 'Oslo' })));
      await until('both to lead', async () => (await grid.status()).nodes.every(({ leads }) => leads > 0));
      expect(await nodes[0].end('SIGTERM')).to.equal(0);
      await expectFailure(['drain', urls[1]], 'if it runs with --memory its data would be lost', env);
      expect(await grid.tables.city.count()).to.equal(100);
    } finally {
      await grid.close();
    }
    expect(await nodes[1].end('SIGINT')).to.equal(0);
  });

  it('stops at once on a second signal', async () => {
    const { nodes } = await startPair();
    nodes[1].signal('SIGSTOP');
    nodes[0].signal('SIGTERM');
    nodes[0].signal('SIGINT');
    expect(await nodes[0].exited).to.equal(1);
    expect(nodes[0].output).to.include('stopped without handing over');
    await nodes[1].end();
  });
});

describe('demo', () => {
  it('joins locally, saves memory, survives a kill, and cleans up', async () => {
    const temporary = scratchFolder();
    const output = await succeed(['demo'], { TMPDIR: temporary });
    expect(output).to.include('Messages between nodes for all these joins: 0.').and.include('nothing was lost');
    expect(output).to.match(/The copies: .*% saved/);
    const pids = [...output.matchAll(/pid (\d+)/g)].map(([, pid]) => Number(pid));
    expect(pids).to.have.length(5);
    expect(pids.filter(isRunning)).to.eql([]);
    expect(readdirSync(temporary)).to.eql([]);
  });
});
