import { defineSchema, dimension, fact, type Grid, t } from '../../src/index.ts';

/** Each would set `pwned`, load a file or add a sample, if some program took it for more than text. A name has no dot. */
export const HOSTILE = [
  `<img src=x onerror="globalThis['pwned']=1">`,
  `</select></textarea></svg><script>globalThis['pwned']=1</script>`,
  `" style="color:red" onfocus="globalThis['pwned']=1" x="`,
  `'+(globalThis["pwned"]=1)+'`,
  `"+(globalThis['pwned']=1)+"`,
  "`+(globalThis['pwned']=1)+`${globalThis['pwned']=1}",
  `*/globalThis['pwned']=1;/*\u2028globalThis['pwned']=1//`,
  `\\"} 1\\nfirngrid_pwned{a="\\`,
  'constructor',
  '\u202Eelbat &amp; $&',
];

export const HOSTILE_VALUES = [...HOSTILE, '\n} 1\nfirngrid_pwned 1\r\u001b[2J\u009b', '__proto__', '-->]]>'];

const after = (at: number, steps: number) => HOSTILE[(at + steps) % HOSTILE.length];

/** The table at each position has the next names as its key, link, label and reference, and refers to the next table. */
export const hostileParts = HOSTILE.map((table, at) => ({
  table,
  key: after(at, 1),
  link: after(at, 2),
  label: after(at, 3),
  reference: after(at, 4),
  to: HOSTILE[at + 1] as string | undefined,
}));

/** A chain from one fact through dimensions. */
export const hostileSchema = defineSchema(
  Object.fromEntries(
    hostileParts.map(({ table, key, link, label, reference, to }, at) => [
      table,
      (at === 0 ? fact : dimension)({
        columns: { [key]: t.text(), [link]: t.text(), [label]: t.enum(HOSTILE as [string]).default(table) },
        key: [key],
        indexes: [[link]],
        checks: { [table]: { [link]: { ne: `${table}!` } } },
        references: to === undefined ? {} : { [reference]: { to, by: [link] } },
      } as never),
    ]),
  ) as never,
);

/** Each table gets a row for each value, which refers to the next table's row for that value. */
export async function stockHostile(grid: Grid) {
  for (const { table, key, link } of hostileParts.toReversed())
    await grid.tables[table].insertMany(HOSTILE_VALUES.map((value) => ({ [key]: value, [link]: value })));
}

export const quoted = (name: string) => `"${name.replaceAll('"', '""')}"`;
