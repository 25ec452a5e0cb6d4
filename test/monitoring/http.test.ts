import { expect } from 'chai';
import type { Coordinator } from '../../src/base/coordinator.ts';
import { connect, defineSchema, dimension, fact, type Grid, t } from '../../src/index.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { createToken, createTokenAt } from '../../src/platform/tokens.ts';
import { CONSOLE_LIMITS } from '../../src/server/console/limits.ts';
import { schema, stock } from '../platform/library.ts';
import { freePorts, until } from '../support/processes.ts';
import { samplesIn, type Watched, watchedNode } from './fixture.ts';
import { HOSTILE, HOSTILE_VALUES, hostileSchema, stockHostile } from './hostile.ts';

const closing: { close(): Promise<void> }[] = [];
const kept = <T extends (typeof closing)[number]>(opened: T) => (closing.push(opened), opened);
const closeAll = async () => {
  for (const opened of closing.splice(0).reverse()) await opened.close();
};

const wordsOf = async (answer: Promise<Response>) => (await (await answer).text()).replace(/(<[^>]*>|\s)+/g, ' ');

async function metricsOf(node: Watched) {
  const samples = samplesIn(await (await node.get('/metrics')).text());
  const valueOf = (name: string, labels: Record<string, string> = {}) =>
    samples.find(
      (each) => each.name === name && Object.entries(labels).every(([key, text]) => each.labels[key] === text),
    )?.value;
  return { samples, valueOf };
}

describe('the probes', () => {
  afterEach(closeAll);
  const statuses = (address: string) =>
    Promise.all(['/livez', '/readyz', '/startupz'].map(async (path) => (await fetch(address + path)).status));

  it('say that a node lives but is not ready before it joins, and while it has no lease', async () => {
    const shared = new MemoryCoordinator();
    let isAway = true;
    const coordinator: Coordinator = {
      read: () => (isAway ? Promise.reject(new Error('away')) : shared.read()),
      swap: (...swap) => shared.swap(...swap),
    };
    const [port] = await freePorts(1);
    const address = `http://127.0.0.1:${port}`;
    const starting = watchedNode({ port }, coordinator);
    expect(await until('the port', () => statuses(address).catch(() => undefined))).to.deep.equal([200, 503, 503]);
    isAway = false;
    kept(await starting);
    expect(await statuses(address)).to.deep.equal([200, 200, 200]);
    isAway = true;
    await until('the lease to lapse', async () => (await statuses(address))[1] === 503);
    expect(await statuses(address)).to.deep.equal([200, 503, 503]);
  });

  it('say that a node has its share only once it is in sync, and stay ready when another node dies', async () => {
    const first = kept(await watchedNode());
    await stock(kept(await connect(first.url, { schema })));
    const second = kept(await watchedNode({}, first.coordinator));
    await until('its share', async () => (await second.get('/startupz')).ok);
    const { partitions } = second.node.keeper.map!;
    expect(partitions.filter(({ inSync }) => inSync.includes(second.node.id))).to.have.length(8);
    await first.close();
    expect((await second.get('/readyz')).status).to.equal(200);
    void second.node.drain();
    expect((await second.get('/readyz')).status).to.equal(503);
  });
});

describe('the metrics', () => {
  afterEach(closeAll);

  it('count each request once, in a histogram that adds up, and the rows', async () => {
    const node = kept(await watchedNode());
    const grid = kept(await connect(node.url, { schema }));
    for (let id = 0; id < 7; id++) await grid.tables.author.insert({ id, name: 'a' });
    await grid.tables.book.insert({ id: 1, authorId: 3 });
    await grid.tables.author.insert({ id: 0, name: 'again' }).catch(() => {});
    await Promise.all(Array.from({ length: 100 }, (_, id) => grid.tables.author.get(id)));

    const { samples, valueOf } = await metricsOf(node);
    expect(valueOf('firngrid_requests_total', { kind: 'write', outcome: 'ok' })).to.equal(8);
    expect(valueOf('firngrid_requests_total', { kind: 'write', outcome: 'failed' })).to.equal(1);
    expect(valueOf('firngrid_request_duration_seconds_count', { kind: 'get' })).to.equal(100);
    expect(valueOf('firngrid_request_duration_seconds_sum', { kind: 'get' })).to.be.above(0);
    const buckets = samples.filter(({ name, labels }) => name.endsWith('_bucket') && labels.kind === 'get');
    const counts = buckets.map(({ value }) => value);
    expect(counts).to.deep.equal(counts.toSorted((a, b) => a - b));
    expect(counts.slice(-2)).to.deep.equal([100, 100]);
    expect(valueOf('firngrid_rows', { table: 'author', role: 'leader' })).to.equal(7);
    expect(valueOf('firngrid_rows', { table: 'author', role: 'copy' })).to.equal(1);
    expect(valueOf('firngrid_partitions', { role: 'leader' })).to.equal(8);
    expect(valueOf('process_resident_memory_bytes')).to.be.above(0);
  });

  it('keep hostile names as label values', async () => {
    const zone = HOSTILE_VALUES.find((value) => value.includes('\n'));
    const node = kept(await watchedNode({ zone }));
    await stockHostile(kept((await connect(node.url, { schema: hostileSchema })) as Grid));
    const { samples, valueOf } = await metricsOf(node);
    expect(samples.filter(({ name }) => name.includes('pwned'))).to.deep.equal([]);
    for (const table of HOSTILE)
      expect(valueOf('firngrid_rows', { table, role: 'leader' }), table).to.equal(HOSTILE_VALUES.length);
    expect(valueOf('firngrid_node_info', { zone: zone! })).to.equal(1);
  });
});

describe('an analytics node', () => {
  afterEach(closeAll);

  it("passes its probes, counts its rows apart from the members', and serves the console", async () => {
    const member = kept(await watchedNode());
    const grid = kept(await connect(member.url, { schema }));
    await stock(grid);
    const node = kept(await watchedNode({ role: 'analytics' }, member.coordinator));
    await grid.analytics.catchUp();

    for (const probe of ['/livez', '/readyz', '/startupz']) expect((await node.get(probe)).status).to.equal(200);
    const { valueOf } = await metricsOf(node);
    expect(valueOf('firngrid_rows', { table: 'book', role: 'analytics' })).to.equal(50);
    for (const role of ['leader', 'backup', 'copy']) expect(valueOf('firngrid_rows', { role })).to.equal(undefined);
    expect(await wordsOf(node.view('members'))).to.include(`${node.node.id} this node`);
    expect(await wordsOf(node.view('sql', { text: 'select count(*) from book' }))).to.include('count 50');
    expect(await wordsOf(node.view('why', { table: 'author', key0: '3', trace: 'yes' })))
      .to.include('book 46 author → author 3')
      .and.include('Analytics nodes are not counted');
  });
});

describe('after a migration', () => {
  afterEach(closeAll);

  it('a row is traced through a reference that was added, and not through one that was dropped', async () => {
    const [id, key] = [t.int(), ['id'] as const];
    const schemaBy = (column: 'born' | 'lives') =>
      defineSchema({
        town: dimension({ columns: { id }, key }),
        author: dimension({
          columns: { id, born: id, lives: id },
          key,
          references: { [`${column}In`]: { to: 'town', by: [column] } },
        }),
        book: fact({ columns: { id, authorId: id }, key, references: { author: { to: 'author', by: ['authorId'] } } }),
      });
    const node = kept(await watchedNode());
    const grid = kept(await connect(node.url, { schema: schemaBy('born') })) as unknown as Grid;
    await grid.tables.town.insertMany([{ id: 1 }, { id: 2 }]);
    await grid.tables.author.insert({ id: 5, born: 1, lives: 2 });
    await grid.tables.book.insert({ id: 9, authorId: 5 });
    const trace = (town: string) => wordsOf(node.view('why', { table: 'town', key0: town, trace: 'yes' }));
    expect(await trace('1')).to.include('book 9 author → author 5 bornIn → town 1');
    await grid.migrate(schemaBy('lives'), { allowDrop: true });

    expect(await trace('2')).to.include('book 9 author → author 5 livesIn → town 2');
    expect(await trace('1'))
      .to.include('town 1 is stored on 1 node')
      .and.not.include('→');
  });

  it('metrics and the console name the tables as they now are', async () => {
    const node = kept(await watchedNode());
    await stock(kept(await connect(node.url, { schema })));
    const next = defineSchema({
      shelf: dimension({ columns: { id: t.text() }, key: ['id'] }),
      book: fact({
        columns: { id: t.int(), shelfId: t.text().nullable() },
        key: ['id'],
        references: { shelf: { to: 'shelf', by: ['shelfId'] } },
      }),
    });
    await kept(await connect(node.url)).migrate(next, { allowDrop: true });
    const { tables } = kept(await connect(node.url, { schema: next }));
    await tables.shelf.insert({ id: 'top' });
    await tables.book.update(7, { shelfId: 'top' });

    const led = (await metricsOf(node)).samples.filter(
      ({ name, labels }) => name === 'firngrid_rows' && labels.role === 'leader',
    );
    expect(Object.fromEntries(led.map(({ labels, value }) => [labels.table, value]))).to.deep.equal({
      shelf: 1,
      book: 50,
    });
    expect(await wordsOf(node.view('tables')))
      .to.include('shelf dimension 1 1 100%')
      .and.not.include('author');
    expect(await wordsOf(node.view('why', { table: 'shelf', key0: 'top', trace: 'yes' }))).to.match(
      /book 7 shelf → shelf \S*top/,
    );
  });
});

describe('HTTP on a node with a secret', () => {
  const secret = 'a secret that is long enough to sign';
  const token = (grant: object) => createToken({ secret, ...grant });
  const statusOf = async (answer: Promise<Response>) => (await answer).status;
  const textOf = async (answer: Promise<Response>) => (await answer).text();
  const trace = { table: 'author', key0: '7', trace: 'yes' };
  let node: Watched;

  before(async () => {
    node = kept(await watchedNode({ secret }));
    await stock(kept(await connect(node.url, { schema, token: secret })));
  });
  after(closeAll);

  it("gives anyone the probes and the console's files, which tell nothing", async () => {
    for (const path of ['/livez', '/readyz', '/startupz']) expect(await textOf(node.get(path))).to.equal('ok\n');
    for (const path of ['/', '/console', '/console/', '/console/script.js', '/console/style.css']) {
      const answer = await node.get(path);
      expect(answer.status, path).to.equal(200);
      expect(await answer.text()).not.to.match(new RegExp(`${node.node.id}|book`));
    }
    expect(await statusOf(node.get('/console/../package.json'))).to.equal(404);
  });

  it('refuses metrics and every view with no token, a wrong one or an expired one', async () => {
    const expired = createTokenAt(Date.now() - 7_200_000, { secret, admin: ['*'] });
    for (const given of [undefined, 'wrong', expired]) {
      expect(await statusOf(node.get('/metrics', given))).to.equal(401);
      for (const id of ['members', 'skew', 'tables', 'traffic', 'sql', 'why'])
        expect(await statusOf(node.view(id, {}, given)), id).to.equal(401);
    }
  });

  it('shows figures for the monitor right, and rows only for the right to read them', async () => {
    const [monitor, books] = [token({ monitor: true }), token({ read: ['book'] })];
    expect([await statusOf(node.get('/metrics', monitor)), await statusOf(node.get('/metrics', books))]).to.deep.equal([
      200, 403,
    ]);
    for (const id of ['members', 'skew', 'tables', 'traffic']) {
      expect(await statusOf(node.view(id, {}, monitor)), id).to.equal(200);
      expect(await statusOf(node.view(id, {}, books)), id).to.equal(403);
    }
    const joined = { text: 'select a.name from book b join author a on a.id = b."authorId" where b.id = 0' };
    for (const given of [monitor, books])
      expect(await textOf(node.view('sql', joined, given)))
        .to.include('lacks the read right')
        .and.not.include('author 49');
    expect(await textOf(node.view('sql', joined, token({ read: ['*'] })))).to.include('author 49');
    const write = { text: 'delete from book', writes: 'on' };
    expect(await textOf(node.view('sql', write, books))).to.include('lacks the write right');
  });

  it('traces a row only for a token that may read every table on the way', async () => {
    for (const grant of [{ monitor: true }, { read: ['author'] }, { read: ['book'] }])
      expect(await statusOf(node.view('why', trace, token(grant)))).to.equal(403);
    expect(await textOf(node.view('why', trace, token({ read: ['author', 'book'] })))).to.include('<bdi>42</bdi>');
  });

  it("refuses a view to another page's form, and a request just past the limit", async () => {
    const headers = { authorization: `Bearer ${secret}` };
    const posted = fetch(`${node.address}/console/sql`, { method: 'POST', headers, body: 'text=select+1' });
    expect(await statusOf(posted)).to.equal(400);
    const sized = (bytes: number) => statusOf(node.view('why', { x: 'x'.repeat(bytes - 2) }, secret));
    expect(await sized(CONSOLE_LIMITS.formBytes)).to.equal(200);
    expect(await sized(CONSOLE_LIMITS.formBytes + 1)).to.equal(413);
    expect(JSON.stringify(node.log)).not.to.include(secret);
  });
});
