import { GridError } from '../../../src/base/errors.ts';
import type { CallOptions, UntypedRow } from '../../../src/client/api.ts';
import { dimension, fact, t } from '../../../src/schema/index.ts';
import { checkDependencies } from '../../checkers/dependencies.ts';
import { type Run, settle, Turn } from '../../checkers/turns.ts';
import type { Dice } from '../../world/dice.ts';
import { Violation } from '../../world/violation.ts';
import type { Stage } from '../feature.ts';
import { type Caller, GAVE_UP, type Job, loading, type Play, type Race, type Tables } from './play.ts';

/** A row that holds a list. An absent row is an empty list. */
interface Slot {
  readonly table: 'shelf' | 'list';
  readonly name: string;
  readonly key: unknown;
  readonly fixed: UntypedRow;
}

type Step = readonly [kind: 'append' | 'edit' | (typeof READS)[number], slot: Slot];

const READS = ['get', 'join', 'group', 'getMany', 'ordered', 'scan', 'aggregate', 'inverse'] as const;
const SHELVES = 2;

/** Transactions read lists and append to them, so that each value tells which writes came before it, in order. */
export class Lists implements Play {
  readonly tables: Play['tables'];
  private readonly dice: Dice;
  private readonly shelves: readonly Slot[];
  private readonly lists: readonly Slot[];
  private readonly runs: Run[] = [];
  private elements: number = 0;

  constructor({ dice }: Stage) {
    this.dice = dice;
    this.shelves = Array.from({ length: SHELVES }, (_, id) => ({
      table: 'shelf',
      name: `shelf${id}`,
      key: id,
      fixed: { id },
    }));
    this.lists = Array.from({ length: dice.int(3, 8) }, (_, at) => {
      const key = { group: at >> 1, no: at % 2 };
      return { table: 'list', name: listName(key), key, fixed: { ...key, shelfId: key.group % SHELVES } };
    });
    const contents = { items: t.text(), size: t.int() };
    this.tables = {
      shelf: dimension({ columns: { id: t.int(), ...contents }, key: ['id'] }),
      list: fact({
        columns: { group: t.int(), no: t.int(), shelfId: t.int(), ...contents },
        key: ['group', 'no'],
        partitionBy: ['group'],
        references: { shelf: { to: 'shelf', by: ['shelfId'], inverse: 'lists' } },
        indexes: dice.some([['size'], ['shelfId']] as const, 0.5),
      }),
    };
  }

  load(): Job {
    return loading(async ({ tables, options }) => {
      const empty = ({ fixed }: Slot): UntypedRow => ({ ...fixed, ...contentsOf([]) });
      await tables.shelf.insertMany(this.shelves.map(empty), options);
      await tables.list.insertMany(this.dice.some(this.lists, 0.6).map(empty), options);
    });
  }

  drawRace(): Race {
    const { dice } = this;
    const hot = dice.shuffled([...this.shelves, ...this.lists]).slice(0, 3);
    const byKey = dice.chance(0.4);
    const read = (): Step => [byKey || dice.chance(0.3) ? 'get' : dice.pick(READS), dice.pick(hot)];
    const write = (slot: Slot = dice.pick(hot)): Step => [dice.chance(0.6) ? 'append' : 'edit', slot];
    const mixed = (): Job => this.transaction(dice.shuffled([read(), write(), ...dice.some([read(), write()], 0.3)]));
    return {
      transaction: () => this.transaction(dice.shuffled([write(hot[0]), write(hot[1]), ...dice.some([read()], 0.5)])),
      rival: () => (dice.chance(0.7) ? mixed() : this.plain(write())),
      witness: () =>
        dice.chance(0.3) ? this.transaction([read(), read(), read()]) : this.plain([dice.pick(READS), dice.pick(hot)]),
    };
  }

  audit(): Job[] {
    return [this.transaction(this.shelves.map((shelf) => ['inverse', shelf]))];
  }

  check(): void {
    checkDependencies(this.runs);
  }

  private transaction(steps: readonly Step[]): Job {
    const givesUp = this.dice.chance(0.07);
    return this.job(`transaction${givesUp ? ' that gives up' : ''}`, steps, (caller, begin) =>
      caller.transact(async (tables) => {
        const turn = begin();
        for (const step of steps) {
          await this.perform(step, tables, turn, caller);
          await caller.dally();
        }
        if (givesUp) throw new GridError(GAVE_UP, 'the callback gives up');
      }),
    );
  }

  private plain(step: Step): Job {
    const [kind, slot] = step;
    return this.job('plain', [step], (caller, begin) => {
      const { tables, options } = caller;
      if (!isWrite(step)) return this.read(step, tables, begin(), caller, options);
      if (kind === 'append' && slot.table === 'list' && this.dice.chance(0.3)) {
        return tables.list.insert({ ...slot.fixed, ...this.extend(begin(), slot) }, options);
      }
      const recipe = (draft: UntypedRow): void => this.edit(begin(), slot, draft);
      return tables[slot.table].update(slot.key, recipe, options).catch((error: unknown) => {
        if (error instanceof GridError && error.code === 'NOT_FOUND') begin().see(slot.name, []);
        throw error;
      });
    });
  }

  private job(
    label: string,
    steps: readonly Step[],
    run: (caller: Caller, begin: () => Turn) => Promise<unknown>,
  ): Job {
    const turns: Turn[] = [];
    return {
      text: `${label}: ${steps.map(([kind, { name }]) => `${kind} ${name}`).join(', ')}`,
      writes: steps.some(isWrite),
      isStepwise: steps.some(([kind]) => kind === 'scan'),
      earns: label === 'plain' ? ['NOT_FOUND', 'DUPLICATE_KEY'] : [GAVE_UP],
      run: (caller) => run(caller, () => turns[turns.push(new Turn()) - 1]),
      ended: (deed) => this.runs.push(...settle(deed, turns)),
    };
  }

  private async perform(step: Step, tables: Tables, turn: Turn, caller: Caller): Promise<unknown> {
    const [kind, slot] = step;
    if (!isWrite(step)) return this.read(step, tables, turn, caller, {});
    const table = tables[slot.table];
    const row = await table.get(slot.key);
    turn.see(slot.name, itemsOf(row));
    if (kind === 'edit' && row !== undefined)
      return table.update(slot.key, (draft: UntypedRow) => this.edit(turn, slot, draft));
    return table[row === undefined ? 'insert' : 'put']({ ...slot.fixed, ...this.extend(turn, slot) });
  }

  private edit(turn: Turn, slot: Slot, draft: UntypedRow): void {
    turn.see(slot.name, itemsOf(draft));
    Object.assign(draft, this.extend(turn, slot));
  }

  private extend(turn: Turn, { name }: Slot): UntypedRow {
    return contentsOf(turn.add(name, this.elements++));
  }

  private async read(
    [kind, slot]: Step,
    tables: Tables,
    turn: Turn,
    caller: Caller,
    options: CallOptions,
  ): Promise<void> {
    const { list, shelf } = tables;
    const { lists } = this;
    if (kind === 'get') return turn.see(slot.name, itemsOf(await tables[slot.table].get(slot.key, options)));
    const near = slot.table === 'list' ? slot : lists[2 * (slot.key as number)];
    const { group, shelfId } = near.fixed;
    const joined = { with: { shelf: true }, ...options };
    const like = (column: string): Slot[] => lists.filter(({ fixed }) => fixed[column] === near.fixed[column]);
    switch (kind) {
      case 'join':
        return seeLists(turn, [near], [await list.get(near.key, joined)]);
      case 'group':
        return seeLists(turn, like('group'), await list.find({ where: { group }, ...joined }));
      case 'getMany':
        return seeLists(
          turn,
          lists,
          await list.getMany(
            lists.map(({ key }) => key),
            options,
          ),
        );
      case 'ordered':
        return seeLists(turn, lists, await list.find({ orderBy: { size: 'asc' }, limit: lists.length, ...joined }));
      case 'scan':
        return seeLists(turn, lists, await caller.collect(list.scan(joined)));
      case 'aggregate': {
        const query = { groupBy: { group: 'group', no: 'no' }, select: { items: { max: 'items' } }, ...options };
        return seeLists(turn, lists, await list.aggregate(query));
      }
      default: {
        const row = await shelf.get(shelfId, { with: { lists: true }, ...options });
        turn.see(this.shelves[shelfId as number].name, itemsOf(row));
        return seeLists(turn, like('shelfId'), row!.lists as UntypedRow[]);
      }
    }
  }
}

/** `rows` are all that exist of the slots that were `asked` for, each perhaps with its shelf. */
function seeLists(turn: Turn, asked: readonly Slot[], rows: readonly (UntypedRow | undefined)[]): void {
  const unseen = new Set(asked.map(({ name }) => name));
  for (const row of rows.filter((each) => each !== undefined)) {
    const name = listName(row);
    if (!unseen.delete(name)) throw new Violation('each-row-once', `${name} is listed twice, or was not asked for`);
    turn.see(name, itemsOf(row));
    if ('shelf' in row) turn.see(`shelf${row.shelfId as number}`, itemsOf(row.shelf as UntypedRow));
  }
  for (const name of unseen) turn.see(name, []);
}

function isWrite([kind]: Step): boolean {
  return kind === 'append' || kind === 'edit';
}

function listName({ group, no }: UntypedRow): string {
  return `list${group as number}.${no as number}`;
}

function itemsOf(row: UntypedRow | undefined): number[] {
  return row === undefined || row.items === '' ? [] : (row.items as string).split(',').map(Number);
}

function contentsOf(items: readonly number[]): UntypedRow {
  return { items: items.join(), size: items.length };
}
