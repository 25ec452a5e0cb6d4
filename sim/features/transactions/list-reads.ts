import type { CallOptions, UntypedRow } from '../../../src/client/api.ts';
import type { Turn } from '../../checkers/turns.ts';
import { Violation } from '../../world/violation.ts';
import type { Caller, Tables } from './play.ts';

/** A row that holds a list. An absent row is an empty list. */
export interface Slot {
  readonly table: 'shelf' | 'list';
  readonly name: string;
  readonly key: unknown;
  readonly fixed: UntypedRow;
}

export type Step = readonly [kind: 'append' | 'edit' | (typeof READS)[number], slot: Slot];

export const READS = ['get', 'join', 'group', 'getMany', 'ordered', 'scan', 'aggregate', 'inverse'] as const;

export interface Slots {
  readonly shelves: readonly Slot[];
  readonly lists: readonly Slot[];
}

/** Reads the step's slot, or rows around it, and shows the turn every list that the answer speaks for. */
export async function readLists(
  { shelves, lists }: Slots,
  [kind, slot]: Step,
  tables: Tables,
  turn: Turn,
  caller: Caller,
  options: CallOptions,
): Promise<void> {
  const { list, shelf } = tables;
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
      turn.see(shelves[shelfId as number].name, itemsOf(row));
      return seeLists(turn, like('shelfId'), row!.lists as UntypedRow[]);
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

export function listName({ group, no }: UntypedRow): string {
  return `list${group as number}.${no as number}`;
}

export function itemsOf(row: UntypedRow | undefined): number[] {
  return row === undefined || row.items === '' ? [] : (row.items as string).split(',').map(Number);
}
