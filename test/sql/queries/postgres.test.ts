import { isDeepStrictEqual } from 'node:util';
import { expect } from 'chai';
import { Database } from '../../../src/sql/database.ts';
import { type Answer, askGrid, essence, SqlOracle } from '../../differential/sql/answers.ts';
import { runSqlSeed } from '../../differential/sql/run-seed.ts';
import { EXPRESSIONS } from './expressions.ts';
import { DDL, openShop, ROWS } from './shop.ts';
import { QUERIES, WRITES } from './statements.ts';

/** The last has found a bug, in its later statements. */
const SEEDS = [
  [1, 40],
  [44, 200],
];
const TEXT = 25;
/** Types that a user has made have oids from here on. */
const FIRST_USER_OID = 16_384;

describe('SQL on the grid and on PostgreSQL', () => {
  let oracle: SqlOracle;
  let grid: Awaited<ReturnType<typeof openShop>>;
  let database: Database;

  before(async () => {
    oracle = new SqlOracle();
    grid = await openShop();
    database = await Database.of(grid);
    await oracle.exec([DDL, ...ROWS].join(';'));
  });
  after(() => Promise.all([grid.close(), oracle.close()]));

  async function expectAgreement(statements: readonly string[], hasPositions = false) {
    const differences = [];
    for (const sql of statements) {
      const view = (answer: Answer) => ({
        ...essence(sql, answer),
        ...('types' in answer && { types: answer.types.map((oid) => (oid >= FIRST_USER_OID ? TEXT : oid)) }),
        ...('state' in answer && hasPositions && { position: answer.position }),
      });
      const [expected, actual] = [await oracle.ask(sql), await askGrid(database, sql)];
      if (!isDeepStrictEqual(view(expected), view(actual))) {
        differences.push(`${sql}\n  should be ${JSON.stringify(expected)}\n  but is ${JSON.stringify(actual)}`);
      }
    }
    if (differences.length > 0) expect.fail(differences.join('\n'));
  }

  for (const [topic, expressions] of Object.entries(EXPRESSIONS)) {
    it(`agree on ${topic}`, () => expectAgreement(expressions.map((expression) => `select ${expression}`)));
  }

  for (const [topic, queries] of Object.entries(QUERIES)) {
    it(`agree on ${topic}`, () => expectAgreement(queries, topic === 'mistakes'));
  }

  it('agree on writes, and that one which fails changes nothing', () => {
    const tableOf = (sql: string) => /(?:into|update|delete from) (\w+)/.exec(sql)![1];
    return expectAgreement(
      WRITES.flatMap((sql) => [sql, ...[tableOf(sql), 'line'].map((name) => `select * from ${name}`)]),
    );
  });

  for (const [seed, statements] of SEEDS) {
    it(`agree on the schema, data and statements of seed ${seed}`, async () => {
      const { fruitful, failure } = await runSqlSeed(oracle, seed, statements);
      if (failure !== undefined) expect.fail(failure);
      expect(fruitful).to.be.above(statements / 4);
    });
  }
});
