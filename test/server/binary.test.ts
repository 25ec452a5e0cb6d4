import { PGlite } from '@electric-sql/pglite';
import { expect } from 'chai';
import fc from 'fast-check';
import { binaryOf, fromBinary } from '../../src/server/postgres/binary.ts';
import { arrayOf } from '../../src/sql/values/arrays.ts';
import { TYPES } from '../../src/sql/values/types.ts';

const decimals = fc.tuple(fc.bigInt({ min: -(10n ** 30n), max: 10n ** 30n }), fc.integer({ min: -25, max: 9 }));

const SAMPLES: Record<string, readonly string[]> = {
  bool: ['t', 'f'],
  int2: ['-32768', '7'],
  int4: ['-1', '2147483647'],
  int8: ['-9223372036854775808', '9007199254740993'],
  oid: ['4294967295'],
  float8: ['-0', '1e-300', 'Infinity'],
  numeric: [
    '0',
    '0.000',
    '10000',
    '0.0001',
    '-0.00001',
    ...fc.sample(decimals, { seed: 1, numRuns: 60 }).map(([units, power]) => `${units}e${power}`),
  ],
  text: ['', '\ufeffé😀'],
  uuid: ['123e4567-e89b-12d3-a456-426614174000'],
  json: ['{"a": [1, null]}'],
  jsonb: ['{"b":1,"a":2}'],
  bytea: ['\\x00ff'],
  date: ['0001-01-01', '2000-01-01', '9999-12-31'],
  timestamp: ['1969-12-31 23:59:59.999999'],
  timestamptz: ['2026-03-04 05:06:07.000089+02', '9999-12-31 23:59:59.999999+00'],
  interval: ['1 year -2 days 00:00:03.000004'],
  'int4[]': ['{}', '{1,NULL,-3}'],
  'text[]': ['{"a b",""}'],
};

describe('binary formats', () => {
  it("are PostgreSQL's own, in both directions", async () => {
    const oracle = new PGlite();
    for (const [name, texts] of Object.entries(SAMPLES)) {
      const element = TYPES.find((type) => type.name === name.replace('[]', ''))!;
      const type = name.endsWith('[]') ? arrayOf(element) : element;
      const sender = await oracle.query<{ typsend: string }>('select typsend::text from pg_type where oid = $1', [
        type.oid,
      ]);
      for (const text of texts) {
        const { rows } = await oracle.query<{ hex: string }>(
          `select encode(${sender.rows[0].typsend}('${text}'::${name}), 'hex') as hex`,
        );
        const value = type.parse(text);
        expect(Buffer.from(binaryOf(type, value)).toString('hex'), `${name} ${text}`).to.equal(rows[0].hex);
        expect(type.format(fromBinary(type, Buffer.from(rows[0].hex, 'hex'))), `${name} ${text}`).to.equal(
          type.format(value),
        );
      }
    }
    await oracle.close();
  });
});
