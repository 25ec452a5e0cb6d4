import { type ClusterShape, SimCluster } from '../../sim/world/cluster.ts';
import type { Dice } from '../../sim/world/dice.ts';
import { recover } from '../../sim/audit.ts';
import { World } from '../../sim/world/world.ts';
import { defineSchema, dimension, fact, t } from '../../src/index.ts';
import { collect, range } from './fixture.ts';

const history = { keep: '1h' } as const;

export const schema = defineSchema({
  region: dimension({ columns: { id: t.int(), name: t.text() }, key: ['id'], history }),
  party: dimension({
    columns: { id: t.int(), name: t.text(), limit: t.int(), regionId: t.int() },
    key: ['id'],
    references: { region: { to: 'region', by: ['regionId'] } },
    history,
  }),
  trade: fact({
    columns: { id: t.int(), partyId: t.int(), size: t.int() },
    key: ['id'],
    references: { party: { to: 'party', by: ['partyId'], inverse: 'trades' } },
    indexes: [['partyId', 'size']],
    history,
  }),
  // Its key does not tell its partition.
  leg: fact({
    columns: { id: t.int(), tradeId: t.int(), amount: t.int() },
    key: ['id'],
    partitionBy: ['tradeId'],
    references: { trade: { to: 'trade', by: ['tradeId'], inverse: 'legs' } },
    history,
  }),
  brief: fact({
    columns: { id: t.int(), text: t.text().default(''), partyId: t.int().nullable() },
    key: ['id'],
    references: { party: { to: 'party', by: ['partyId'], inverse: 'briefs' } },
    history: { keep: '2s' },
  }),
  note: fact({
    columns: { id: t.int(), text: t.text().default(''), partyId: t.int().nullable() },
    key: ['id'],
    references: { party: { to: 'party', by: ['partyId'], inverse: 'notes' } },
  }),
});

const IDS = { region: 2, party: 5, trade: 14, leg: 14 };
type Name = keyof typeof IDS;

/** Each table's rows by id. A write makes a new state. */
export type State = Record<Name, readonly any[]>;
export type Tables = Record<string, any>;
export type Write = { table: Name; id: number; row: any };

export const EMPTY: State = { region: [], party: [], trade: [], leg: [] };

export function applied(state: State, { table, id, row }: Write): State {
  const rows = [...state[table]];
  rows[id] = row;
  return { ...state, [table]: rows };
}

export const perform = (tables: Tables, { table, id, row }: Write) =>
  row === undefined ? tables[table].delete(id) : tables[table].put(row);

const all = (state: State, table: Name) => state[table].filter((row) => row !== undefined);

/** A put or delete that breaks no reference. */
export function drawWrite(dice: Dice, state: State): Write {
  const table = dice.pick<Name>(['region', 'party', 'party', 'trade', 'trade', 'trade', 'leg', 'leg']);
  const id = dice.int(0, IDS[table] - 1);
  const [parent, child] = {
    region: [undefined, 'party'],
    party: ['region', 'trade'],
    trade: ['party', 'leg'],
    leg: ['trade'],
  }[table] as (Name | undefined)[];
  if (parent !== undefined && all(state, parent).length === 0) return drawWrite(dice, state);
  const isFree = child === undefined || all(state, child).every((row) => row[`${table}Id`] !== id);
  if (isFree && state[table][id] !== undefined && dice.chance(0.4)) return { table, id, row: undefined };
  const number = dice.int(0, 99);
  const own = {
    region: { name: `r${number}` },
    party: { name: dice.chance(0.5) ? 'same' : `p${number}`, limit: number },
    trade: { size: number },
    leg: { amount: number },
  }[table];
  return { table, id, row: { id, ...own, ...(parent && { [`${parent}Id`]: dice.pick(all(state, parent)).id }) } };
}

const party = (state: State, id: number) => ({ ...state.party[id], region: state.region[state.party[id].regionId] });
const trade = (state: State, row: any) =>
  row && { ...row, party: party(state, row.partyId), legs: all(state, 'leg').filter((leg) => leg.tradeId === row.id) };
const tradesOf = (state: State, id: number) => all(state, 'trade').filter(({ partyId }) => partyId === id);
const byId = (rows: any[]) => rows.toSorted((left, right) => left.id - right.id);
const joined = { party: { with: { region: true } }, legs: true };

/** A read, and what it must answer in a state. `id` is drawn for each call. */
type Question = readonly [
  ask: (tables: Tables, id: number, options: object) => Promise<any>,
  answer: (state: State, id: number) => any,
];

export const QUESTIONS: Record<string, Question> = {
  'a joined get': [
    (tables, id, options) => tables.trade.get(id, { with: joined, ...options }),
    (state, id) => trade(state, state.trade[id]),
  ],
  getMany: [
    (tables, _, options) => tables.trade.getMany(range(IDS.trade), { with: joined, ...options }),
    (state) => range(IDS.trade).map((id) => trade(state, state.trade[id])),
  ],
  'getMany through a locator': [
    (tables, _, options) => tables.leg.getMany(range(IDS.leg), { with: { trade: true }, ...options }),
    (state) =>
      range(IDS.leg).map((id) => state.leg[id] && { ...state.leg[id], trade: state.trade[state.leg[id].tradeId] }),
  ],
  "a dimension row's facts": [
    (tables, id, options) => tables.party.get(id, { with: { region: true, trades: true }, ...options }),
    (state, id) => state.party[id] && { ...party(state, id), trades: tradesOf(state, id) },
  ],
  'an indexed find': [
    (tables, partyId, options) =>
      tables.trade.find({ where: { partyId }, orderBy: { size: 'desc' }, limit: 2, with: joined, ...options }),
    (state, id) =>
      tradesOf(state, id)
        .toSorted((left, right) => right.size - left.size)
        .slice(0, 2)
        .map((row) => trade(state, row)),
  ],
  'a semi-join': [
    (tables, _, options) => tables.party.find({ where: { trades: { some: { size: { gt: 50 } } } }, ...options }),
    (state) => all(state, 'party').filter(({ id }) => tradesOf(state, id).some(({ size }) => size > 50)),
  ],
  page: [
    async (tables, _, options) =>
      (await tables.trade.page({ where: { party: { name: 'same' } }, limit: 5, ...options })).rows,
    (state) =>
      all(state, 'trade')
        .filter(({ partyId }) => state.party[partyId].name === 'same')
        .slice(0, 5),
  ],
  count: [
    (tables, _, options) => tables.trade.count({ where: { legs: { none: {} } }, ...options }),
    (state) => all(state, 'trade').filter((row) => trade(state, row).legs.length === 0).length,
  ],
  aggregate: [
    async (tables, _, options) =>
      byId(
        await tables.leg.aggregate({
          groupBy: { id: 'trade.party.regionId', name: 'trade.party.region.name' },
          select: { total: { sum: 'amount' } },
          ...options,
        }),
      ),
    (state) =>
      all(state, 'region').flatMap(({ id, name }) => {
        const legs = all(state, 'leg').filter(
          ({ tradeId }) => state.party[state.trade[tradeId].partyId].regionId === id,
        );
        return legs.length === 0 ? [] : [{ id, name, total: legs.reduce((sum, { amount }) => sum + amount, 0) }];
      }),
  ],
  scan: [
    async (tables, _, options) =>
      byId(await collect(tables.leg.scan({ with: { trade: { with: joined } }, ...options }))),
    (state) => all(state, 'leg').map((leg) => ({ ...leg, trade: trade(state, state.trade[leg.tradeId]) })),
  ],
};

/** Runs the script in virtual time, on a healthy cluster with the schema. */
export function inCluster(
  seed: number,
  { nodes, skewMs = 0, ...shape }: Partial<ClusterShape> & { nodes: number; skewMs?: number },
  script: (scene: { world: World; cluster: SimCluster; tables: Tables; now: () => Date }) => Promise<void>,
) {
  const world = new World(seed);
  world.clocks = { skewMs, drift: 0 };
  const cluster = new SimCluster(world, { partitions: 16, backups: 1, zones: 0, machines: nodes, ...shape });
  return world.run(async () => {
    cluster.form(schema);
    const { grid, process } = await cluster.connect(schema);
    await recover(cluster);
    await script({ world, cluster, tables: grid.tables, now: () => new Date(Math.floor(process.now())) });
  });
}
