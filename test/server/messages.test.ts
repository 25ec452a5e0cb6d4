import { once } from 'node:events';
import { connect } from 'node:net';
import { expect } from 'chai';
import fc from 'fast-check';
import { POSTGRES_LIMITS } from '../../src/server/postgres/limits.ts';
import { servePostgres } from '../../src/server/postgres/serve-postgres.ts';
import { failureOf, LONG_QUERY, served } from './fixture.ts';

const word = (value: number, length: number) => {
  const bytes = Buffer.alloc(length);
  bytes.writeIntBE(value, 0, length);
  return bytes;
};

/** Text is a C string, and a number 16 bits. */
function message(kind: string, ...fields: (string | number | Buffer)[]) {
  const body = Buffer.concat(
    fields.map((field) =>
      typeof field === 'string' ? Buffer.from(`${field}\0`) : typeof field === 'number' ? word(field, 2) : field,
    ),
  );
  return Buffer.concat([Buffer.from(kind), word(body.length + 4, 4), body]);
}

const STARTUP = message('', 3, 0, 'user', 'analyst', '');
const [SYNC, END, EXECUTE] = [message('S'), message('X'), message('E', '', 0, 0)];
const run = (text: string) => [message('P', '', text, 0), message('B', '', '', 0, 0, 0), EXECUTE];

describe("PostgreSQL's messages", () => {
  let fixture: Awaited<ReturnType<typeof served>>;

  /** The replies up to the server's closing, with an error as its code. */
  async function replies(...sent: Buffer[]) {
    const socket = connect(fixture.address.port, '127.0.0.1');
    const chunks: Buffer[] = [];
    socket.on('data', (chunk) => chunks.push(chunk)).on('error', () => {});
    socket.write(Buffer.concat(sent));
    await once(socket, 'close');
    const bytes = Buffer.concat(chunks);
    const all = [];
    for (let at = 0; at < bytes.length; at += 1 + bytes.readInt32BE(at + 1)) {
      const [kind, body] = [String.fromCharCode(bytes[at]), bytes.subarray(at + 5, at + 1 + bytes.readInt32BE(at + 1))];
      all.push({ kind: kind === 'E' ? body.toString().split('\0')[2].slice(1) : kind, body });
    }
    return all;
  }

  const kinds = async (...sent: Buffer[]) =>
    (await replies(STARTUP, ...sent, END))
      .map(({ kind }) => kind)
      .join(' ')
      .replace(/^R K (S )+Z ?/, '');

  before(async () => (fixture = await served()));
  after(() => fixture.close());

  it('skip to the next Sync after an error, and undo the writes since the last', async () => {
    const insert = (id: number) => run(`insert into customer values (${id}, 'a')`);
    expect(
      await kinds(
        ...insert(1),
        ...run('select 1 / (1 - tier) from customer'),
        ...insert(2),
        SYNC,
        ...insert(3),
        ...insert(4),
        SYNC,
      ),
    ).to.equal('1 2 C 1 2 22012 Z 1 2 C 1 2 C Z');
    expect((await fixture.grid.tables.customer.find({ orderBy: { id: 'asc' } })).map(({ id }) => id)).to.deep.equal([
      3n,
      4n,
    ]);
  });

  describe('in a pipeline of prepared statements', () => {
    const prepare = (name: string, text: string) => message('P', name, text, 0);
    const bind = (name: string, value: number, portal = '') =>
      message('B', portal, name, 0, 1, word(String(value).length, 4), Buffer.from(String(value)), 0);
    const call = (name: string, value: number) => [bind(name, value), EXECUTE];
    const alone = (name: string, ...values: number[]) => values.flatMap((value) => [...call(name, value), SYNC]);
    const STATEMENTS = [
      prepare('get', 'select tier from customer where id = $1'),
      prepare('share', 'select 12 / $1::int'),
      prepare('raise', 'update customer set tier = tier + 1 where id = $1'),
    ];
    /** Each row's one value, and each error's code. */
    const told = async (...sent: Buffer[]) =>
      (await replies(STARTUP, ...STATEMENTS, ...sent, END))
        .flatMap(({ kind, body }) => (kind === 'D' ? body.subarray(6).toString() : kind.length > 1 ? kind : []))
        .join(' ');

    beforeEach(() => fixture.grid.tables.customer.putMany([20n, 21n].map((id) => ({ id, name: 'p', tier: id }))));
    afterEach(() => fixture.grid.sql('delete from customer where id >= 20'));

    it('show each read the writes before it, and none after', async () => {
      const gets = alone('get', 20, 21, 99, 20);
      const named = [bind('raise', 21, 'later'), ...call('get', 21), ...call('get', 21), message('E', 'later', 0, 0)];
      expect(await told(...gets, ...alone('raise', 20), ...gets, ...named, ...call('get', 21), SYNC)).to.equal(
        '20 21 20 21 21 21 21 21 22',
      );
    });

    it('fail only up to the next Sync', async () => {
      const skipped = [...call('share', 4), ...call('share', 0), ...call('share', 6), ...call('raise', 20), SYNC];
      expect(await told(...alone('share', 1, 2, 3), ...skipped, ...alone('share', 12), ...alone('get', 20))).to.equal(
        '12 6 4 3 22012 1 20',
      );
      const faulty = [...call('share', 3), message('D', 'Snone'), ...call('share', 4), SYNC];
      expect(await told(...alone('share', 1, 2), ...faulty, ...alone('share', 6, 12))).to.equal('12 6 4 26000 2 1');
    });

    it('make the writes before one Sync all or nothing, and show them to its reads', async () => {
      const raises = [...call('raise', 20), ...call('get', 20), ...call('get', 20), ...call('raise', 21)];
      const gets = alone('get', 20, 21);
      expect(await told(...gets, ...raises, ...call('share', 0), SYNC, ...gets, ...raises, SYNC, ...gets)).to.equal(
        '20 21 21 21 22012 20 21 21 21 21 22',
      );
    });

    it('never show a later read an earlier state', async () => {
      let isWriting = true;
      const writing = (async () => {
        for (let tier = 22n; isWriting; tier++) await fixture.grid.tables.customer.update(20n + (tier % 2n), { tier });
      })();
      const ids = Array.from({ length: 200 }, (_, at) => 20 + (at % 2));
      const tiers = (await told(...alone('get', ...ids)).finally(() => (isWriting = false))).split(' ').map(Number);
      await writing;
      expect(tiers).to.have.length(ids.length);
      tiers.forEach((tier, at) => expect(tier).to.be.at.least(Math.max(...tiers.slice(0, at)) - 1));
    });

    it('send a reply while a later statement runs', async () => {
      const socket = connect(fixture.address.port, '127.0.0.1');
      socket.write(Buffer.concat([STARTUP, ...run("select 'early'"), SYNC, ...run(LONG_QUERY), SYNC]));
      let received = '';
      for await (const chunk of socket) if ((received += chunk).includes('early')) break;
      expect(received).to.include('early');
    });
  });

  it('stop with a client that goes while its rows are sent', async () => {
    const socket = connect(fixture.address.port, '127.0.0.1');
    const text = "select repeat('x', 1000) from generate_series(1, 30000); insert into customer values (9, 'late')";
    socket.write(Buffer.concat([STARTUP, message('Q', text)]));
    for await (const chunk of socket) if (chunk.includes('xxxx')) break;
    for (let round = 0; round < 50; round++) await kinds(message('Q', 'select count(*) from customer'));
    expect(await fixture.grid.tables.customer.get(9n)).to.equal(undefined);
  });

  it('carry parameters and results in binary format', async () => {
    const parse = message('P', '', "select $1 + 1, 'é'", 1, word(23, 4));
    const bind = message('B', '', '', 1, 1, 1, word(4, 4), word(-8, 4), 2, 1, 0);
    const row = (await replies(STARTUP, parse, bind, EXECUTE, SYNC, END)).find(({ kind }) => kind === 'D')!;
    expect(row.body).to.deep.equal(Buffer.concat([word(2, 2), word(4, 4), word(-7, 4), word(2, 4), Buffer.from('é')]));
  });

  it('answer an empty query, and refuse text that is not UTF-8', async () => {
    expect(await kinds(message('Q', ' '), message('Q', Buffer.from([0xff, 0])))).to.equal('I Z 22021 Z');
  });

  it('tell a newer client the version', async () => {
    const [first] = await replies(message('', 3, 2, 'user', 'analyst', '_pq_.new', 'on', ''), END);
    expect(first).to.deep.equal({ kind: 'v', body: message('', 3, 0, 0, 1, '_pq_.new').subarray(4) });
  });

  it('are refused by their length alone when too long', async () => {
    expect((await replies(word(POSTGRES_LIMITS.startupBytes + 1, 4))).map(({ kind }) => kind)).to.deep.equal(['54000']);
    expect(await kinds(Buffer.from('Q'), word(POSTGRES_LIMITS.messageBytes + 1, 4))).to.equal('54000');
  });

  it('open portals up to the limit', async () => {
    const binds = Array.from({ length: POSTGRES_LIMITS.portals + 1 }, (_, at) => message('B', `p${at}`, '', 0, 0, 0));
    expect(await kinds(message('P', '', 'select 1', 0), ...binds, SYNC)).to.equal(
      `1 ${'2 '.repeat(POSTGRES_LIMITS.portals)}54000 Z`,
    );
  });

  it('never end in an internal error or a hang, whatever their bytes', async () => {
    const types = [16, 20, 1700, 1082, 1184, 1186, 2950, 3802, 1007, 1231];
    const bytes = fc.uint8Array({ maxLength: 24, size: 'max' }).map((each) => Buffer.from(each));
    const junk = fc
      .tuple(fc.constantFrom(...'QPBDECHSF'.split('')), bytes)
      .map(([kind, body]) => [message(kind, body)]);
    const value = fc
      .tuple(fc.constantFrom(...types), fc.constantFrom(4, 8, 16, 24), bytes)
      .map(([oid, length, body]) => {
        const given = body.subarray(0, length);
        return [
          message('P', '', 'select $1', 1, word(oid, 4)),
          message('B', '', '', 1, 1, 1, word(given.length, 4), given, 0),
          EXECUTE,
        ];
      });
    const property = fc.asyncProperty(fc.array(fc.oneof(junk, value), { maxLength: 12 }), async (groups) => {
      expect(await kinds(...groups.flatMap((group) => [...group, SYNC]))).to.not.include('XX000');
    });
    await fc.assert(property, { seed: 9, numRuns: 150 });
  });

  it('are not served beyond loopback without a secret', async () => {
    const serving = servePostgres({ host: '0.0.0.0', port: 0, openGrid: async () => fixture.grid });
    expect((await failureOf(serving)).message).to.include('needs a secret');
  });
});
