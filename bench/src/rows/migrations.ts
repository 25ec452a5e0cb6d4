import { setTimeout as sleep } from 'node:timers/promises';
import { firngrid } from '../firngrid/build.ts';
import { Cluster } from '../firngrid/cluster.ts';
import { profile } from '../firngrid/profiles.ts';
import { figure, type Result } from '../measure/figure.ts';
import { driveDuring } from '../measure/timing.ts';
import { row, type Row } from './row.ts';
import { using } from './stores.ts';

const { connect, schemaFromJSON } = firngrid;

const ROWS = 1_000_000;
const SHOPS = 10_000;
const QUIET_MS = 500;

const int = (name: string): object => ({ name, type: 'int' });
const SHOP = { name: 'shop', kind: 'dimension', columns: [int('id')], key: ['id'] };
const COLUMNS = [int('id'), int('shopId'), int('receipt'), { ...int('total'), nullable: true }];
const NOTE = { name: 'note', type: 'text', default: 'none' };
const REQUIRED = [...COLUMNS.slice(0, -1), int('total')];

/** Each changes the table of sales as the one before has left it. */
const STEPS: readonly (readonly [name: string, edit: object, renames?: Record<string, string>])[] = [
  ['add a column with a default', { columns: [...COLUMNS, NOTE] }],
  ['add an index', { indexes: [['total']] }],
  ['add a check', { checks: [{ name: 'positive', where: { total: { gte: 0 } } }] }],
  ['make a column required', { columns: [...REQUIRED, NOTE] }],
  ['add a reference', { references: [{ name: 'shop', to: 'shop', by: ['shopId'] }] }],
  ['rename a column', { columns: [...REQUIRED, { ...NOTE, name: 'memo' }] }, { 'sale.note': 'memo' }],
  ['drop a column, an index and a reference', { columns: REQUIRED, indexes: [], references: [] }],
  ['add a unique constraint', { unique: [{ name: 'receipt', columns: ['receipt'] }] }],
];

/** One node. A client of the first schema reads by key throughout, one call at a time. */
export const migrations: Row = row([], (_, { options }) =>
  using(Cluster.start(1), async ({ nodes, client }) => {
    const count = Math.round(ROWS * options.scale);
    const others = [...client.grid.schema.toJSON().tables, SHOP];
    let sale: object = { name: 'sale', kind: 'fact', columns: COLUMNS, key: ['id'] };
    const schema = (): ReturnType<typeof schemaFromJSON> => schemaFromJSON({ format: 1, tables: [...others, sale] });
    await using(connect(nodes[0].url), (grid) => grid.migrate(schema()));
    return using(connect(nodes[0].url, { schema: schema() }), async ({ tables }) => {
      await tables.shop.insertMany(Array.from({ length: SHOPS }, (__, id) => ({ id })));
      await tables.sale.insertMany(Array.from({ length: count }, (__, id) => saleOf(id)));
      const results: Result[] = [];
      let id = 0;
      const timed = async (name: string, work: () => Promise<unknown>): Promise<number> => {
        let [longest, took] = [0, 0];
        const read = async (): Promise<void> => {
          const [began, wanted] = [performance.now(), (id = (id + 7919) % count)];
          if ((await tables.sale.get(wanted))?.total !== saleOf(wanted).total)
            throw new Error(`Sale ${wanted} is wrong`);
          longest = Math.max(longest, performance.now() - began);
        };
        const run = (): Promise<void> =>
          driveDuring(read, 1, async () => {
            const began = performance.now();
            await work();
            took = performance.now() - began;
          });
        await (options.profile ? profile(options.profile, name, nodes, run) : run());
        results.push({ operation: `longest read: ${name}`, firngrid: figure('firngrid', [longest], 'ms') });
        return took;
      };
      await timed('with no migration', () => sleep(QUIET_MS));
      for (const [name, edit, renames = {}] of STEPS) {
        sale = { ...sale, ...edit };
        const next = schema();
        const took = await using(connect(nodes[0].url), (grid) =>
          timed(name, () => grid.migrate(next, { allowDrop: true, renames })),
        );
        results.push({ operation: `migration: ${name}`, firngrid: figure('firngrid', [took], 'ms') });
      }
      return results;
    });
  }),
);

function saleOf(id: number): Record<string, number> {
  return { id, shopId: (id * 31) % SHOPS, receipt: 7 * id + 1, total: (id * 7919) % 100_003 };
}
