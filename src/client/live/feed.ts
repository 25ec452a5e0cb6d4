import { checkOptionNames } from '../../base/options.ts';
import { Place } from '../../plan/template.ts';
import type { TableView } from '../../plan/view.ts';
import { type Cells, pickCells } from '../../schema/cell.ts';
import { fitRow } from '../../schema/fit.ts';
import { droppedError } from '../../schema/standing.ts';
import type { ChangeSet } from '../../wire/changes.ts';
import { decode } from '../../wire/codec.ts';
import type { ChangeFeed, ChangesOptions, RowChange } from '../api-live.ts';
import type { CallOptions } from '../cluster-link.ts';
import type { Link } from '../link/link.ts';
import type { Row } from '../reads/records.ts';
import { FeedCursor } from './feed-cursor.ts';
import { FeedReader } from './feed-reader.ts';
import { keyValueReader, valuesReader } from './key-values.ts';

const FIRST_PAUSE_MS = 4;
const LONGEST_PAUSE_MS = 50;

type Change = RowChange<string, Row, unknown>;
type ChangeMaker = (cells: Cells, isDelete: boolean, cursor: string) => Change;

/** The committed changes to some tables. It reads on only as they are consumed. */
export class Feed implements ChangeFeed<Change> {
  readonly ready: Promise<void>;
  private readonly link: Link;
  private readonly changes: AsyncGenerator<Change, undefined, void> = this.follow();
  /** By the table's position. */
  private readonly makers: Map<number, ChangeMaker> = new Map();
  private readonly views: Map<number, TableView> = new Map();
  /** Ends the request that is out, which could otherwise wait for an outage to pass. */
  private readonly ending: AbortController = new AbortController();
  /** The caller's. */
  private signal: AbortSignal | undefined = undefined;
  private calls: CallOptions = {};
  private reader: FeedReader | undefined = undefined;
  private firstSets: readonly ChangeSet[] = [];
  private isClosed: boolean = false;

  /** Its first request goes out at once, ahead of any write that this client makes next. */
  constructor(link: Link, views: ReadonlyMap<string, TableView>, options: ChangesOptions<string> = {}) {
    this.link = link;
    this.ready = this.start(views, options);
    // Iterating throws the same error.
    this.ready.catch(() => this.abort());
  }

  get cursor(): string | undefined {
    return this.reader?.cursor.text;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<IteratorResult<Change>> {
    return this.changes.next();
  }

  return(): Promise<IteratorResult<Change>> {
    this.isClosed = true;
    this.abort();
    return this.changes.return(undefined);
  }

  async close(): Promise<void> {
    await this.return();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private readonly abort = (): void => {
    this.signal?.removeEventListener('abort', this.abort);
    this.ending.abort(this.signal?.reason ?? 'the feed was closed');
  };

  private async start(views: ReadonlyMap<string, TableView>, options: ChangesOptions<string>): Promise<void> {
    const { link } = this;
    checkOptionNames('changes', options, ['tables', 'after', 'signal', 'timeoutMs']);
    const { tables: names = [...views.keys()], after, signal, timeoutMs } = options;
    const place = new Place('changes').at('tables');
    if (!Array.isArray(names) || names.length === 0) throw place.expected('an array of table names', names);
    for (const name of names) {
      const view = views.get(name);
      if (view === undefined) throw place.unknown('table', String(name), views.keys());
      this.makers.set(view.table.index, changeMaker(view));
      this.views.set(view.table.index, view);
    }
    this.signal = link.budget({ signal }).signal;
    this.signal?.addEventListener('abort', this.abort);
    if (this.signal?.aborted === true) this.abort();
    this.calls = { signal: this.ending.signal, timeoutMs };
    const [tables, budget] = [[...this.makers.keys()], link.budget(this.calls)];
    if (after === undefined || after === null) {
      this.reader = await FeedReader.fromNow(link, tables, budget);
      return;
    }
    const reader = new FeedReader(link, tables, FeedCursor.parse(link.map, after));
    this.firstSets = (await reader.fetch(budget)).sets;
    this.reader = reader;
  }

  private async *follow(): AsyncGenerator<Change, undefined, void> {
    try {
      await this.ready;
      const { link } = this;
      let [sets, pauseMs] = [this.firstSets, 0];
      this.firstSets = [];
      while (!this.isClosed) {
        for (const set of sets) yield* this.changesIn(set);
        if (pauseMs > 0) await link.pause(pauseMs, link.budget({ signal: this.calls.signal }), 'changes');
        const fetched = await this.reader!.fetch(link.budget(this.calls));
        sets = fetched.sets;
        pauseMs = fetched.isBusy ? 0 : Math.min(Math.max(FIRST_PAUSE_MS, 2 * pauseMs), LONGEST_PAUSE_MS);
      }
    } catch (error) {
      if (!this.isClosed && !this.link.closed) throw error;
    } finally {
      this.abort();
    }
    return undefined;
  }

  private *changesIn(set: ChangeSet): Generator<Change, void, void> {
    const [partition, position, , table, isDelete, bytes] = set;
    const [reader, make, rows] = [this.reader!, this.makers.get(table)!, decode(bytes) as Cells[]];
    for (let at = reader.cursor.rowsGiven(partition, position) ?? 0; at < rows.length; at++) {
      // The next request then says why the feed has ended.
      if (this.ending.signal.aborted || this.link.closed) return;
      const cells = isDelete || this.link.version === 0 ? rows[at] : this.fitted(table, rows[at]);
      reader.gave(set, at + 1, at + 1 === rows.length);
      yield make(cells, isDelete, reader.cursor.text);
    }
  }

  /** A change is kept as it was written, which may have been before a migration. */
  private fitted(position: number, row: Cells): Cells {
    const { table, columns } = this.views.get(position)!;
    const dropped = columns.find(({ standing }) => standing === 'dropped');
    if (dropped !== undefined) throw droppedError('column', dropped);
    return fitRow(table, row);
  }
}

function changeMaker({ table, columns }: TableView): ChangeMaker {
  const readKey = keyValueReader(table);
  const readRow = valuesReader(
    columns,
    columns.map(({ index }) => index),
  );
  return (cells, isDelete, cursor) =>
    isDelete
      ? { table: table.name, type: 'delete', key: readKey(cells), row: undefined, cursor }
      : { table: table.name, type: 'put', key: readKey(pickCells(cells, table.key)), row: readRow(cells), cursor };
}
