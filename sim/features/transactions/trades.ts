import type { RowVersion, UntypedRow } from '../../../src/client/api.ts';
import { dimension, fact, t } from '../../../src/schema/index.ts';
import { greatestLeadOf } from '../../audit.ts';
import { checkReplay, type Question, type Recollection } from '../../checkers/replay.ts';
import { checkVersions, type Entry, type Version, type Written } from '../../checkers/versions.ts';
import type { Dice } from '../../world/dice.ts';
import { WALL_START } from '../../world/process.ts';
import type { World } from '../../world/world.ts';
import type { Stage } from '../feature.ts';
import type { Caller, Job, Play, Race, Tables } from './play.ts';

/** Each refers to the one before, by `parentId`. A leg is a child fact, with its trade's id. */
const TABLES = ['desk', 'party', 'trade', 'leg'] as const;
const ROWS = { desk: 2, party: 2, trade: 3, leg: 2 };
const JOINS: Readonly<Record<string, object>> = {
  desk: {},
  party: { with: { parent: true } },
  trade: { with: { parent: { with: { parent: true } } } },
  leg: { with: { parent: { with: { parent: { with: { parent: true } } } } } },
};
const LAST_QUESTIONS = 3;

/** Rows with history are written and deleted, and asked for as they were. Each write's tag is its own. */
export class Trades implements Play {
  readonly tables: Play['tables'];
  private readonly world: World;
  private readonly dice: Dice;
  private readonly isCalm: boolean;
  /** Whether each write to `desk` is repeated in `memo`, which soon forgets. It must answer as `desk` does, or refuse. */
  private readonly hasMemos: boolean;
  private readonly written: Written[] = [];
  private readonly recollections: Recollection[] = [];
  /** By row name, once the last write has ended. */
  private readonly versions: Map<string, readonly Version[]> = new Map();
  private tags: number = 0;

  constructor({ world, dice, setup }: Stage) {
    this.world = world;
    this.dice = dice;
    this.isCalm = setup.faults === 0;
    this.hasMemos = dice.chance(0.25);
    const columns = { id: t.int(), tag: t.int(), parentId: t.int().nullable() };
    const common = { columns, key: ['id'], history: { keep: '1h' } } as const;
    const under = <To extends string>(to: To): { parent: { to: To; by: ['parentId']; inverse: 'children' } } => ({
      parent: { to, by: ['parentId'], inverse: 'children' },
    });
    this.tables = {
      desk: dimension(common),
      ...(this.hasMemos && { memo: fact({ ...common, history: { keep: '1s' } }) }),
      party: dimension({ ...common, references: under('desk') }),
      trade: fact({ ...common, references: under('party'), indexes: dice.some([['tag'], ['parentId']] as const, 0.4) }),
      leg: fact({ ...common, references: { parent: { to: 'trade', by: ['id'], inverse: 'children' } } }),
    };
  }

  load(): Job {
    const entries = TABLES.flatMap((table) => idsOf(table).map((id) => this.entry(table, id, 1)));
    return this.write(entries);
  }

  drawRace(): Race {
    const { dice } = this;
    const hot = Object.fromEntries(TABLES.map((table) => [table, dice.pick(idsOf(table))]));
    const entries = (count: number): Entry[] =>
      dice
        .shuffled(TABLES)
        .slice(0, count)
        .map((table) => this.entry(table, hot[table], table === 'leg' ? 0.5 : 0.75));
    return {
      transaction: () => this.write(entries(dice.int(2, 3))),
      rival: () => this.write(entries(1)),
      witness: () => this.ask(() => this.drawTime()),
    };
  }

  *audit(): Iterable<Job> {
    yield {
      text: 'read every history',
      writes: false,
      run: ({ tables, options }) =>
        Promise.all(
          TABLES.flatMap((table) =>
            idsOf(table).map(async (id) => {
              const versions = await tables[table].history(id, options);
              this.versions.set(`${table}${id}`, versions.flatMap(versionOf));
            }),
          ),
        ),
    };
    const changes = [...this.versions.values()]
      .flat()
      .flatMap(({ from, until }) => (until === Infinity ? [from] : [from, until]));
    for (let count = 0; count < LAST_QUESTIONS; count++)
      yield this.ask(() => this.dice.pick(changes) - this.dice.int(0, 1));
  }

  check(): void {
    if (this.versions.size === 0) return;
    const { clocks, now } = this.world;
    // Only a fault makes a clock jump back.
    const lagMs = this.isCalm ? clocks.skewMs + clocks.drift * now : Infinity;
    checkVersions(this.written, this.versions, {
      earliest: WALL_START - lagMs,
      latest: WALL_START + greatestLeadOf(this.world),
    });
    for (const recollection of this.recollections) checkReplay(recollection, this.versions);
  }

  private entry(table: (typeof TABLES)[number], id: number, putShare: number): Entry {
    const { dice } = this;
    const parents = table === 'desk' ? [] : idsOf(TABLES[TABLES.indexOf(table) - 1]);
    const row = { id, tag: this.tags++, parentId: table === 'leg' ? id : dice.pick([null, ...parents, ...parents]) };
    return { table, id, row: dice.chance(putShare) ? row : undefined };
  }

  private write(entries: readonly Entry[]): Job {
    const desks = this.hasMemos ? entries.filter(({ table }) => table === 'desk') : [];
    const all = [...entries, ...desks.map((entry) => ({ ...entry, table: 'memo' }))];
    const each = (tables: Tables, { table, id, row }: Entry, options: object): Promise<unknown> =>
      row === undefined ? tables[table].delete(id, options) : tables[table].put(row, options);
    return {
      text: entries.map(({ table, id, row }) => `${table}${id} := ${JSON.stringify(row)}`).join(', '),
      writes: true,
      earns: ['MISSING_REFERENCE', 'STILL_REFERENCED'],
      run: (caller) =>
        all.length === 1
          ? each(caller.tables, entries[0], caller.options)
          : caller.transact((tables) => Promise.all(all.map((entry) => each(tables, entry, {})))),
      ended: (deed) => this.written.push({ deed, entries }),
    };
  }

  /** About now, so that writes may still be landing at that time, or about the time of an earlier write. */
  private drawTime(): number {
    const { world, dice } = this;
    const { start, end } = dice.pick(this.written).deed;
    const then = dice.chance(0.6) ? world.now - dice.spread(0.1, 50) : dice.between(start, end);
    const leadMs = Math.max(...world.processes.map((process) => process.now() - WALL_START - world.now));
    return Math.floor(WALL_START + then + (dice.chance(0.8) ? leadMs : 0));
  }

  private ask(drawTime: () => number): Job {
    const { dice } = this;
    const table = dice.pick([...TABLES, 'trade', this.hasMemos ? 'desk' : 'trade'] as const);
    const asked = table === 'desk' && this.hasMemos ? 'memo' : table;
    const kinds = [
      'get',
      'find',
      'aggregate',
      ...(table === 'party' || table === 'trade' ? (['children'] as const) : []),
    ] as const;
    const question: Question = { table, kind: dice.pick(kinds), id: dice.pick(idsOf(table)), time: drawTime() };
    return {
      text: `recall from ${asked} ${JSON.stringify(question)}`,
      writes: false,
      // A time that no clock has reached is refused, and so is one that is forgotten.
      earns: this.versions.size === 0 || asked === 'memo' ? ['INVALID_QUERY'] : [],
      run: (caller) => recall(caller, asked, question),
      ended: (deed) => deed.outcome.code === 'OK' && this.recollections.push({ question, deed }),
    };
  }
}

function recall({ tables, options }: Caller, asked: string, { table, kind, id, time }: Question): Promise<unknown> {
  const api = tables[asked];
  const past = { asOf: new Date(time), ...options };
  if (kind === 'get') return api.get(id, { ...JOINS[table], ...past });
  if (kind === 'children') return api.get(id, { with: { children: true }, ...past });
  if (kind === 'find') return api.find({ orderBy: { tag: 'asc' }, limit: 2, ...JOINS[table], ...past });
  const groupBy = { group: table === 'desk' ? 'parentId' : 'parent.tag' };
  return api.aggregate({ groupBy, select: { tags: { sum: 'tag' } }, ...past });
}

function idsOf(table: (typeof TABLES)[number]): number[] {
  return [...Array(ROWS[table]).keys()];
}

function versionOf({ row, from, until }: RowVersion<UntypedRow>): Version[] {
  return row === null ? [] : [{ row, from: from.getTime(), until: until?.getTime() ?? Infinity }];
}
