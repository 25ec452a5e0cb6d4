import type { TableView } from '../../plan/view.ts';
import type { UntypedTable } from '../api.ts';
import type { Link } from '../link/link.ts';
import type { Transactor } from '../transactions/transactor.ts';
import { Hub } from './hub.ts';
import { TableWatcher } from './table-watcher.ts';

const hubs = new WeakMap<Link, Hub>();

/** A table's live queries. `admit` throws where the table may not be used. */
export function watchingCalls(
  transactor: Transactor,
  viewOf: () => TableView,
  admit: () => void,
): Pick<UntypedTable, 'watch' | 'watchAggregate'> {
  const { link } = transactor;
  const known = new WeakMap<TableView, TableWatcher>();
  const watcher = (): TableWatcher => {
    admit();
    if (!hubs.has(link)) hubs.set(link, new Hub(transactor));
    const view = viewOf();
    if (!known.has(view)) known.set(view, new TableWatcher(hubs.get(link)!, view));
    return known.get(view)!;
  };
  return {
    watch: (query, listener) => watcher().watch(query, listener),
    watchAggregate: (query, listener) => watcher().watchAggregate(query, listener),
  };
}

export function closeSubscriptions(link: Link): void {
  hubs.get(link)?.close();
}
