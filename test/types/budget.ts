// Measures what the inferred types cost on a large schema: npx tsx test/types/budget.ts
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { checkSource, ROOT } from './compiler.ts';

const GROUPS = 25;
const TARGET_SECONDS = 2;

/** Two dimensions, a fact and its child. Each `a` refers to the next, so references form one long cycle. */
function tables(i: number) {
  const payload = `name${i}: t.text(), note: t.text().nullable(), amount: t.decimal(12, 2), qty: t.int(), ratio: t.float(),
    state: t.enum(['new', 'done${i}']).default('new'), at: t.timestamp().defaultNow(), day: t.date(), flag: t.boolean()`;
  return `
  a${i}: dimension({ columns: { id: t.int(), nextId: t.int().nullable(), ${payload} }, key: ['id'],
    references: { next: { to: 'a${(i + 1) % GROUPS}', by: ['nextId'], inverse: 'previous' } } }),
  b${i}: dimension({ columns: { id: t.int(), aId: t.int(), ${payload} }, key: ['id'],
    references: { a: { to: 'a${i}', by: ['aId'], inverse: 'bs' } } }),
  head${i}: fact({ columns: { id: t.int(), bId: t.int(), ${payload} }, key: ['id'], indexes: [['bId', 'at']],
    references: { b: { to: 'b${i}', by: ['bId'], inverse: 'heads' } } }),
  item${i}: fact({ columns: { headId: t.int(), no: t.int(), aId: t.int(), ${payload} }, key: ['headId', 'no'],
    checks: { positive: { qty: { gt: 0 } } },
    references: { head: { to: 'head${i}', by: ['headId'], inverse: 'items' }, a: { to: 'a${i}', by: ['aId'] } } }),`;
}

/** Twelve queries, each with its result put to use. */
function queries(i: number) {
  const row = `name${i}: 'x', amount: '1.00', qty: 1, ratio: 0.5, day: '2024-01-01', flag: true`;
  return `{
  const { a${i}: a, b${i}: b, head${i}: head, item${i}: item } = grid.tables;
  text((await head.insert({ id: 1, bId: 1, ${row}, items: [{ no: 1, aId: 1, ${row} }] })).items[0].amount);
  text((await item.update({ headId: 1, no: 1 }, { qty: { increment: 1 } }, { if: { state: 'new' } })).state);
  text((await a.upsert({ id: 1, ${row} }, { update: { flag: false } })).day);
  text((await head.get(1, { with: { b: { with: { a: true } }, items: { with: { a: true } } } }))!.b.a.name${i});
  text((await b.getMany([1, 2], { select: ['id', 'name${i}'] }))[0]!.name${i});
  text((await head.find({ where: { state: { in: ['new'] }, b: { a: { name${i}: 'x' } }, items: { some: { qty: { gt: 5 } } } },
    orderBy: { at: 'desc' }, limit: 20, with: { b: true } }))[0].b.amount);
  text((await b.find({ with: { heads: { where: { flag: true }, orderBy: { at: 'desc' }, limit: 5 } } }))[0].heads[0].day);
  text((await item.page({ orderBy: [{ 'head.b.a.next.next.day': 'asc' }], limit: 50 })).rows[0].amount);
  text(String(await a.count({ where: { or: [{ next: null }, { bs: { none: { flag: true } } }] } })));
  for await (const row of item.scan({ where: { head: { flag: true } }, with: { a: { select: ['day'] } } })) text(row.a.day);
  text((await item.aggregate({ groupBy: { who: 'head.b.a.name${i}' }, orderBy: { total: 'desc' },
    select: { total: { sum: { mul: ['qty', 'amount'] } }, n: { count: true } } }))[0].total);
  text((await head.aggregate({ groupBy: { month: { trunc: 'month', of: 'day' } }, select: { mean: { avg: 'ratio' } },
    having: { mean: { gt: 1 } } }))[0].month);
}`;
}

/** Checks a schema of 100 tables with 300 queries, on one thread. */
export function measure() {
  const groups = Array.from({ length: GROUPS }, (_, i) => i);
  const { status, output } = checkSource(
    `import type { Grid } from ${JSON.stringify(join(ROOT, 'src/client/api.ts'))};
    import { defineSchema, dimension, fact, t } from ${JSON.stringify(join(ROOT, 'src/schema/index.ts'))};
    const schema = defineSchema({${groups.map(tables).join('')}});
    declare const grid: Grid<typeof schema>;
    declare function text(value: string): void;
    ${groups.map(queries).join('\n')}`,
    '--extendedDiagnostics',
    '--singleThreaded',
  );
  if (status !== 0) throw new Error(output);
  const figure = (name: string) => Number(new RegExp(`^${name}: +([\\d.]+)`, 'm').exec(output)![1]);
  return { seconds: figure('Check time'), instantiations: figure('Instantiations') };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { seconds, instantiations } = measure();
  console.log(`100 tables, 300 queries: checked in ${seconds} s, with ${instantiations} instantiations`);
  if (seconds >= TARGET_SECONDS) process.exitCode = 1;
}
