import { expect } from 'chai';
import fc from 'fast-check';
import { LIMITS } from '../../src/base/limits.ts';
import { connect } from '../../src/index.ts';
import { realHost } from '../../src/platform/host.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { type ServedNode, serveNode } from '../../src/platform/serve.ts';
import type { ClusterMap } from '../../src/wire/cluster-map.ts';
import { decode, encode } from '../../src/wire/codec.ts';
import { readReplyFrame } from '../../src/wire/reply-frame.ts';
import { ASK, MUTATE, OUTCOME, WIRE_VERSION } from '../../src/wire/requests.ts';
import { expectStocked, type Library, schema, stock } from './library.ts';
import { Probe } from './probe.ts';
import { expectRejection } from './rejection.ts';

const BOOK = 1;
const GARBAGE = [
  new Uint8Array(0),
  Uint8Array.of(0xc1),
  // An array that claims four billion items, and arrays nested far past the call stack.
  Uint8Array.of(0xdd, 0xff, 0xff, 0xff, 0xff),
  new Uint8Array(60_000).fill(0x91),
  ...[null, 7, 'text', [], {}, [1, 2, 3, 4], [1, 0, 0, [null]], [1, 0, 0, [[99, 1]]]].map(encode),
];

const booksWhere = (where?: unknown) => ({ kind: 'rows', table: BOOK, where, orderBy: [], fields: [] });

describe('a node that is sent bad frames', () => {
  let served: ServedNode;
  let bystander: Library;
  let map: ClusterMap;
  let clients = 0;

  const hello = () => ({ wire: WIRE_VERSION, token: null, role: 'client', client: `client ${++clients}` });

  async function greeted() {
    const probe = await Probe.open(realHost.network, served.url);
    probe.socket.send(encode(hello()));
    ({ map } = decode(await probe.nextFrame()) as { map: ClusterMap });
    return probe;
  }

  /** Sends the requests on a new connection. Gives the first reply, or nothing if the node closed it. */
  function ask(requests: unknown[]) {
    return new Promise<{ outcome: number; value: unknown } | undefined>((resolve) => {
      let isGreeted = false;
      const socket = realHost.network.dial(served.url, {
        opened: () => socket.send(encode(hello())),
        closed: () => resolve(undefined),
        frame(frame) {
          if (!isGreeted) {
            isGreeted = true;
            return socket.send(encode([map.epoch, 0, 0, requests]));
          }
          readReplyFrame(frame, {
            header() {},
            reply(_id, outcome, bytes, start, end) {
              socket.close();
              resolve({ outcome, value: outcome === OUTCOME.ok ? undefined : decode(bytes, start, end) });
            },
          });
        },
      });
    });
  }

  before(async () => {
    served = await serveNode({ coordinator: new MemoryCoordinator(), port: 0, partitions: 1 });
    bystander = await connect(served.url, { schema });
    await stock(bystander);
    (await greeted()).socket.close();
  });

  afterEach(() => expectStocked(bystander));

  after(async () => {
    await bystander.close();
    await served.close();
  });

  it('closes a connection that opens with anything but a hello', async () => {
    const changes = [{ wire: 99 }, { role: 'admin' }, { client: null }, { role: 'peer' }, { role: 'peer', to: 7 }];
    for (const frame of [...GARBAGE, ...changes.map((change) => encode({ ...hello(), ...change }))]) {
      const probe = await Probe.open(realHost.network, served.url);
      probe.socket.send(frame);
      await probe.closure();
    }
  });

  it('closes a connection that sends garbage after its hello', async () => {
    const headers = [
      ['x', 0, 0, []],
      [NaN, 0, 0, []],
      [1, Infinity, 0, []],
      [1, NaN, 0, []],
      [1, 0, {}, []],
    ];
    for (const frame of [...GARBAGE, ...headers.map(encode)]) {
      const probe = await greeted();
      probe.socket.send(frame);
      await probe.closure();
    }
  });

  it('refuses malformed rows, and stores nothing of them', async () => {
    const insert = (row: unknown, table = BOOK) => [MUTATE.insert, [[table, [[100, 1], row]]], false];
    expect(await ask([[ASK.write, 1, 1, 0, insert([101, 1])]])).to.include({ outcome: OUTCOME.ok });
    expect(await bystander.tables.book.deleteMany({ where: { id: { gte: 100 } } })).to.equal(2);
    const rows = [[101], [101, 1, 1], ['101', 1], [101.5, 1], [null, 1], [101, null], [101, {}], 'ab', null];
    for (const mutation of [...rows.map((row) => insert(row)), insert([101, 1], 2), insert([101, 1], -1)]) {
      const reply = await ask([[ASK.write, 1, 1, 0, mutation]]);
      expect(reply?.outcome, JSON.stringify(mutation)).to.be.oneOf([undefined, OUTCOME.failed]);
    }
    expect(await bystander.tables.book.count()).to.equal(50);
  });

  it('answers or closes, whatever is put in any one place of a request', async () => {
    const column = { kind: 'column', path: [0], column: 0 };
    const plan = {
      ...booksWhere({ kind: 'in', of: [column], param: 0 }),
      fields: [{ kind: 'column', name: 'id', column: 0 }],
    };
    const target = { key: [1000], where: [1, [[1]]] };
    const requests = [
      [ASK.get, 1, 0, [1, 2], [[1]]],
      [ASK.read, 1, 0, [0], [[1]]],
      [ASK.holders, 1, 0, [1]],
      [ASK.write, 1, 1, 0, [MUTATE.put, [0, [[1000, 'a']]], [1], true], 'key'],
      [ASK.write, 1, 1, 0, [MUTATE.upsert, 0, [1000, 'a'], [[1, 'set', 'b']]]],
      [ASK.write, 1, 1, 0, [MUTATE.update, 0, target, [[1, 'set', 'c']], true]],
      [ASK.write, 1, 1, 0, [MUTATE.delete, 0, target]],
      [ASK.schema, 1, { tables: [] }],
    ];
    const authors = { ...booksWhere(), table: 0 };
    const oddValues = [null, -1, 0.5, 2 ** 40, NaN, 2n ** 70n, '', '__proto__', 'length', true, [], [[]], {}];
    const placesIn = (value: unknown): [Record<string, unknown>, string][] =>
      typeof value === 'object' && value !== null
        ? Object.entries(value).flatMap(([key, inner]) => [[value as never, key], ...placesIn(inner)])
        : [];
    const cases = fc.tuple(fc.constantFrom(...requests), fc.nat(), fc.constantFrom(...oddValues));
    for (const [request, choice, odd] of fc.sample(cases, { seed: 1, numRuns: 500 })) {
      const frame = structuredClone([[ASK.prepare, 0, plan], [ASK.prepare, 1, authors], request]);
      const places = [...placesIn(frame[2]), ...(request[0] === ASK.read ? placesIn(frame[0]) : [])];
      const [holder, key] = places[choice % places.length];
      holder[key] = odd;
      await ask(frame);
    }
    // Some of those were well-formed updates of every author.
    await stock(bystander);
  });

  it('runs a query nested within the limit, and refuses one past it from any client', async () => {
    const nest = (depth: number, inner: object, wrap: (inner: object) => object): object =>
      depth === 0 ? inner : wrap(nest(depth - 1, inner, wrap));
    const read = (depth: number) => {
      const where = nest(depth, { kind: 'and', filters: [] }, (filter) => ({ kind: 'not', filter }));
      return ask([
        [ASK.prepare, 0, booksWhere(where)],
        [ASK.read, 1, 0, [0], []],
      ]);
    };
    expect(await read(LIMITS.queryDepth / 2)).to.include({ outcome: OUTCOME.ok });
    expect(await read(LIMITS.queryDepth * 10)).to.nested.include({ 'value[0]': 'LIMIT_EXCEEDED' });

    const count = (depth: number) => bystander.tables.book.count({ where: nest(depth, { id: 1 }, (not) => ({ not })) });
    expect(await count(LIMITS.queryDepth / 2)).to.equal(1);
    await expectRejection(count(1000), 'LIMIT_EXCEEDED');
  });
});
