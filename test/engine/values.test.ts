import { deepStrictEqual } from 'node:assert';
import { PGlite } from '@electric-sql/pglite';
import { expect } from 'chai';
import fc from 'fast-check';
import { compileChecks } from '../../src/engine/checks.ts';
import { timestampBucket } from '../../src/engine/values/time-bucket.ts';
import { zoneNamed } from '../../src/engine/values/zone.ts';
import { likeMatcher } from '../../src/plan/like.ts';
import type { Expression, Field, Measure } from '../../src/plan/plan.ts';
import { defineSchema, fact, t } from '../../src/schema/index.ts';
import { naiveLike } from './naive.ts';
import { failureOf, PlainTable } from './plain-table.ts';
import { own } from './random-plans.ts';

const SAFE = Number.MAX_SAFE_INTEGER;

describe('arithmetic', () => {
  it('sums past what a float holds, and comes back to a number', () => {
    const sumOf = (values: number[]) =>
      new PlainTable({ n: t.int() })
        .fill(values.length, (id) => [values[id]])
        .groups({ measures: [{ kind: 'sum', of: own(1) }] })[0][0];
    expect(sumOf([SAFE, 1, 1])).to.equal(2n ** 53n + 1n);
    expect(sumOf([SAFE, SAFE, 3, -SAFE, -SAFE])).to.equal(3);
  });

  it('fails on a zero divisor wherever a passing row meets one', () => {
    const table = new PlainTable({ a: t.decimal(9, 2), b: t.int(), none: t.int().nullable() }).fill(3, (id) => [
      100,
      id,
      null,
    ]);
    const quotient: Expression = { kind: 'div', left: own(1), right: own(2) };
    const measures: Measure[] = [
      { kind: 'sum', of: quotient },
      { kind: 'count', of: quotient },
      { kind: 'max', of: { kind: 'add', left: own(3), right: { kind: 'div', left: own(2), right: own(2) } } },
    ];
    for (const measure of measures)
      expect(failureOf(() => table.groups({ measures: [measure] }))).to.equal('INVALID_QUERY: division by zero');
    const where = { kind: 'in', of: [own(2)], param: 0 } as const;
    expect(table.groups({ where, measures }, [[1, 2]])).to.deep.equal([[15n * 10n ** 15n, 2, null]]);
  });
});

describe('like', () => {
  it('finds a long stretch wherever it lies, among bytes that share their low bits', () => {
    const text = (minLength: number, maxLength: number) =>
      fc.string({ unit: fc.constantFrom('a', 'a', '!', 'á'), minLength, maxLength });
    const property = fc.property(text(0, 30), text(3, 6), (whole, part) => {
      expect(likeMatcher(`%${part}%`, false)(whole)).to.equal(whole.includes(part));
      expect(likeMatcher(`%${part}%a`, false)(whole)).to.equal(
        whole.endsWith('a') && whole.slice(0, -1).includes(part),
      );
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  it('agrees with a regular expression', () => {
    const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 9 });
    fc.assert(
      fc.property(
        textOf('a', 'a', 'b', 'É', '😀', '%', '%', '_', '\\%', '\\\\'),
        fc.array(textOf('a', 'a', 'b', 'B', 'é', '😀', '%', '\\')),
        fc.boolean(),
        (pattern, texts, ignoreCase) => {
          deepStrictEqual(
            texts.map(likeMatcher(pattern, ignoreCase)),
            texts.map((text) => naiveLike(pattern, ignoreCase).test(text)),
          );
        },
      ),
      { seed: 1, numRuns: 4000 },
    );
  });

  it('gets through patterns that make backtracking matchers crawl', () => {
    const text = 'a'.repeat(400_000);
    for (const pattern of [
      `${'%a'.repeat(5000)}%b%`,
      `%${'a'.repeat(200_000)}b%`,
      `%${'a_'.repeat(100)}b%`,
      `%${'_'.repeat(9000)}b%`,
    ]) {
      expect([text, `${text}b`].map(likeMatcher(pattern, false))).to.deep.equal([false, true]);
    }
    expect(failureOf(() => likeMatcher(`%${'a_'.repeat(200)}%`, false))).to.match(/^LIMIT_EXCEEDED/);
    expect(failureOf(() => likeMatcher('a\\', false))).to.match(/^INVALID_QUERY/);
  });
});

describe('time buckets', () => {
  // Changes at midnight, by half an hour, of a whole day, and from local mean time.
  const CHANGES = [
    ['Europe/Oslo', '2024-03-31'],
    ['Europe/Oslo', '2024-10-27'],
    ['America/Sao_Paulo', '2018-11-04'],
    ['America/Sao_Paulo', '2018-02-18'],
    ['America/Havana', '2020-11-01'],
    ['America/Asuncion', '2017-10-01'],
    ['Australia/Lord_Howe', '2024-04-06'],
    ['Pacific/Apia', '2011-12-30'],
    ['Asia/Kathmandu', '1985-12-31'],
    ['America/New_York', '1883-11-18'],
    ['UTC', '1970-01-01'],
  ];

  it("equal PostgreSQL's date_trunc around changes of offset", async () => {
    const db = await PGlite.create();
    for (const [zone, day] of CHANGES) {
      for (const unit of ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second'] as const) {
        const { rows } = await db.query<{ moment: number; bucket: number }>(
          `select (extract(epoch from m) * 1e6)::float8 as moment, (extract(epoch from date_trunc($1, m, $2)) * 1e6)::float8 as bucket
           from generate_series($3::timestamptz - interval '30 hours', $3::timestamptz + interval '50 hours', interval '15 minutes') g,
             unnest(array[g, g - interval '1 microsecond']) m`,
          [unit, zone, `${day}T00:00:00Z`],
        );
        const bucketOf = timestampBucket(unit);
        deepStrictEqual(
          rows.map(({ moment }) => ({ moment, bucket: bucketOf(moment, zoneNamed(zone)) })),
          rows,
          `${unit} in ${zone}`,
        );
      }
    }
    await db.close();
  });
});

describe('records', () => {
  it('carry the stamp of the last write, and a name that would be code if it were pasted in', () => {
    const table = new PlainTable({}).fill(2, () => []);
    table.put([1]);
    const name = '`${1}`"\'); throw 1; //';
    const fields: Field[] = [{ kind: 'stamp', name }];
    expect(table.rows({ fields })).to.deep.equal([{ [name]: 1 }, { [name]: 2 }]);
  });
});

describe('checks', () => {
  it('name the first that a row breaks, and let a null pass', () => {
    const columns = { id: t.int(), qty: t.int().nullable() };
    const { model } = defineSchema({
      checked: fact({ columns, key: ['id'], checks: { positive: { qty: { gt: 0 } }, small: { id: { lt: 9 } } } }),
      free: fact({ columns, key: ['id'] }),
    });
    const check = compileChecks(model.tableByName.get('checked')!)!;
    expect(
      [
        [1, 1],
        [1, null],
        [9, 0],
        [9, 1],
      ].map(check),
    ).to.deep.equal([undefined, undefined, 'positive', 'small']);
    expect(compileChecks(model.tableByName.get('free')!)).to.equal(undefined);
  });
});
