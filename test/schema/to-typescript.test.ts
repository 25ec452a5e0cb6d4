import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'chai';
import shop from '../../schema/shop.ts';
import tpch from '../../schema/tpch.ts';
import trading from '../../schema/trading.ts';
import { defineSchema, fact, t } from '../../src/schema/index.ts';
import { toTypeScript } from '../../src/schema/to-typescript.ts';
import { scratchFolder } from '../support/processes.ts';

const HOSTILE = `it's "\\" \${x} */ \u2028`;

const odd = defineSchema({
  [HOSTILE]: fact({
    columns: {
      '2nd': t.id(),
      other: t.id().nullable().default(null),
      [HOSTILE]: t.enum([HOSTILE, '\\"', '\n']).default(HOSTILE),
      big: t.bigint().default(-(2n ** 63n)),
      zero: t.float().default(-0),
      low: t.float().nullable().default(-Infinity),
      raw: t.bytes().default(Uint8Array.of(0, 255)),
      doc: t.json().default(JSON.parse('{"__proto__": [1, {}], "a b": null}')),
      at: t.timestamp().default('2024-01-01T00:00:00.000001Z'),
      until: t.timestamp().defaultNow(),
    },
    key: ['2nd'],
    unique: { [HOSTILE]: ['big'] },
    checks: {
      sane: { or: [{ big: { in: [1n, 2n] } }, { not: { raw: Uint8Array.of(1) } }, { low: { gt: -Infinity } }] },
    },
    ttl: { column: 'until' },
  }),
});

describe('a schema as TypeScript', () => {
  const library = JSON.stringify(new URL('../../src/schema/index.ts', import.meta.url).href);

  for (const [name, schema] of Object.entries({ shop, tpch, trading, odd })) {
    it(`defines ${name} again when it is run`, async () => {
      const path = join(scratchFolder(), 'schema.mts');
      writeFileSync(path, toTypeScript(schema).replace("'firngrid'", library));
      const { default: written } = await import(pathToFileURL(path).href);
      expect(written.toJSON()).to.deep.equal(schema.toJSON());
    });
  }
});
