import { sum } from '../../base/sum.ts';
import { GRANTED } from '../../connected/held.ts';
import type { Cells } from '../../schema/cell.ts';
import type { SchemaModel } from '../../schema/model.ts';
import { INSPECT, type InspectOrder, type Presence } from '../../wire/inspect.ts';
import { OUTCOME } from '../../wire/requests.ts';
import type { Rights } from '../../wire/rights.ts';
import { malformed, type Replies, type Serving } from '../serving.ts';
import { pathToCopy, tablesLeadingTo } from './copy-path.ts';

/** The nodes that are searching for a path. A search takes memory for each copy, so each runs one at a time. */
const searching = new WeakSet<Serving>();

/** A path shows the keys of other tables, so tracing a row needs every table that could be on it. */
export function checkInspection(rights: Rights, { stored }: SchemaModel, order: InspectOrder): void {
  if (order?.[0] !== INSPECT.row) return rights.requireMonitor();
  const table = Number.isInteger(order[1]) ? stored[order[1]] : undefined;
  if (table === undefined) throw malformed('table');
  for (const each of tablesLeadingTo(table)) rights.requireOn('read', each);
}

/** Answers an `ASK.inspect`. A GridError thrown here fails just that request. */
export function inspect(node: Serving, replies: Replies, id: number, order: InspectOrder): void {
  switch (Array.isArray(order) ? order[0] : undefined) {
    case INSPECT.activity:
      return replies.reply(id, OUTCOME.ok, node.activity?.recent() ?? []);
    case INSPECT.partitions:
      return replies.reply(id, OUTCOME.ok, ledRows(node));
    case INSPECT.row: {
      const [, table, key] = order as Extract<InspectOrder, { length: 3 }>;
      if (!Number.isInteger(table) || !node.store.schema.tables.some(({ index }) => index === table))
        throw malformed('table');
      if (!node.validator.isKey(table, key)) throw malformed('key');
      return explainRow(node, replies, id, table, key);
    }
    default:
      throw malformed('order');
  }
}

function ledRows({ store, leaderships }: Serving): [partition: number, rows: number][] {
  return leaderships.all.map(({ partition }) => [
    partition,
    sum(store.schema.tables.map(({ index }) => store.tables[index].segments[partition]?.size ?? 0)),
  ]);
}

function explainRow(node: Serving, replies: Replies, id: number, table: number, key: Cells): void {
  const { copies, guards } = node.replication.holder;
  const held = copies[table];
  const slot = held.findKey(key);
  const answer = (copy: Presence['copy']): void => {
    const guarded = guards[table].uses.values[guards[table].findKey(key)];
    replies.reply(id, OUTCOME.ok, { stored: storedAt(node, table, key), copy, guards: guarded } satisfies Presence);
  };
  if ((held.state.values[slot] & GRANTED) === 0) return answer(null);
  if (searching.has(node)) return replies.reply(id, OUTCOME.refused, 'it is tracing another row');

  const search = pathToCopy(node, held, slot);
  const { schema } = node.store;
  const step = (): void => {
    const { done, value: path } =
      replies.isClosed || node.store.schema !== schema ? search.return(undefined) : search.next();
    if (!done) return node.work.addAfterIo(step);
    searching.delete(node);
    if (path === undefined || held.findKey(key) !== slot)
      replies.reply(id, OUTCOME.refused, 'the rows changed while it traced them');
    else answer({ facts: held.uses.values[slot], path });
  };
  searching.add(node);
  step();
}

function storedAt({ store, leaderships }: Serving, table: number, key: Cells): Presence['stored'] {
  const segment = store.tables[table].segments.find(
    (each) => each !== undefined && each.find(key, each.keyPositions) !== 0,
  );
  if (segment === undefined) return null;
  return { partition: segment.partition, isLed: leaderships.byPartition[segment.partition] !== undefined };
}
