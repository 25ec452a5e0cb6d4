import { GridError } from '../../../src/base/errors.ts';
import type { UntypedRow } from '../../../src/client/api.ts';
import { hasCode } from '../../../src/client/link/call-error.ts';
import { dimension, fact, t } from '../../../src/schema/index.ts';
import { checkDependencies } from '../../checkers/dependencies.ts';
import { type Run, settle, Turn } from '../../checkers/turns.ts';
import type { Dice } from '../../world/dice.ts';
import { Violation } from '../../world/violation.ts';
import type { Stage } from '../feature.ts';
import { itemsOf, listName, readLists, READS, type Slot, type Slots, type Step } from './list-reads.ts';
import { type Caller, GAVE_UP, type Job, loading, type Play, type Race, type Tables } from './play.ts';

const SHELVES = 2;

/** Transactions read lists and append to them, so that each value tells which writes came before it, in order. */
export class Lists implements Play, Slots {
  readonly tables: Play['tables'];
  private readonly dice: Dice;
  readonly shelves: readonly Slot[];
  readonly lists: readonly Slot[];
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
    if (steps.some(isWrite) && this.dice.chance(0.12)) return this.repeated(steps);
    const givesUp = this.dice.chance(0.07);
    return this.job(`transaction${givesUp ? ' that gives up' : ''}`, steps, (caller, begin) =>
      caller.transact(async (tables) => {
        await this.performAll(steps, tables, begin(), caller);
        if (givesUp) throw new GridError(GAVE_UP, 'the callback gives up');
      }),
    );
  }

  /** Makes the transaction twice under one idempotency key. Its result says which run of the callback took effect. */
  private repeated(steps: readonly Step[]): Job {
    const key = `lists${this.elements++}`;
    const turns: Turn[] = [];
    const run = async (caller: Caller): Promise<number> => {
      const attempt = (): Promise<number> =>
        caller.transact(async (tables) => {
          const at = turns.push(new Turn()) - 1;
          await this.performAll(steps, tables, turns[at], caller);
          return at;
        }, key);
      const first = await attempt().catch((error: unknown) =>
        hasCode(error, 'OUTCOME_UNKNOWN') ? error : Promise.reject(error),
      );
      const second = await attempt().catch((error: unknown) =>
        (error instanceof GridError && error.retryable) || hasCode(error, 'OUTCOME_UNKNOWN')
          ? first
          : Promise.reject(error),
      );
      if (typeof second !== 'number') throw second;
      if (typeof first !== 'number' || first === second) return second;
      throw new Violation('exactly-once', `under ${key} a transaction came to ${first}, and then to ${second}`);
    };
    return {
      text: `twice under ${key}: ${describeSteps(steps)}`,
      writes: true,
      isStepwise: true,
      run,
      ended: (deed) => {
        const { outcome } = deed;
        this.runs.push(...settle(deed, turns, outcome.code === 'OK' ? [turns[outcome.value as number]] : turns));
      },
    };
  }

  private plain(step: Step): Job {
    const [kind, slot] = step;
    return this.job('plain', [step], (caller, begin) => {
      const { tables, options } = caller;
      if (!isWrite(step)) return readLists(this, step, tables, begin(), caller, options);
      if (kind === 'append' && slot.table === 'list' && this.dice.chance(0.3)) {
        return tables.list.insert({ ...slot.fixed, ...this.extend(begin(), slot) }, options);
      }
      const recipe = (draft: UntypedRow): void => this.edit(begin(), slot, draft);
      return tables[slot.table].update(slot.key, recipe, options).catch((error: unknown) => {
        if (hasCode(error, 'NOT_FOUND')) begin().see(slot.name, []);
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
      text: `${label}: ${describeSteps(steps)}`,
      writes: steps.some(isWrite),
      isStepwise: steps.some(([kind]) => kind === 'scan'),
      earns: label === 'plain' ? ['NOT_FOUND', 'DUPLICATE_KEY'] : [GAVE_UP],
      run: (caller) => run(caller, () => turns[turns.push(new Turn()) - 1]),
      ended: (deed) => this.runs.push(...settle(deed, turns)),
    };
  }

  private async performAll(steps: readonly Step[], tables: Tables, turn: Turn, caller: Caller): Promise<void> {
    for (const step of steps) {
      await this.perform(step, tables, turn, caller);
      await caller.dally();
    }
  }

  private async perform(step: Step, tables: Tables, turn: Turn, caller: Caller): Promise<unknown> {
    const [kind, slot] = step;
    if (!isWrite(step)) return readLists(this, step, tables, turn, caller, {});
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
}

function describeSteps(steps: readonly Step[]): string {
  return steps.map(([kind, { name }]) => `${kind} ${name}`).join(', ');
}

function isWrite([kind]: Step): boolean {
  return kind === 'append' || kind === 'edit';
}

function contentsOf(items: readonly number[]): UntypedRow {
  return { items: items.join(), size: items.length };
}
