import { PIN } from '../../wire/moments.ts';
import { type Analytics, type AnalyticsLag, type AnalyticsMoment, READING_CALLS } from '../api-analytics.ts';
import type { Grid, UntypedTable } from '../api.ts';
import type { Budget, CallOptions } from '../cluster-link.ts';
import type { Link } from '../link/link.ts';
import { askClocks, type Clocks } from '../reads/pins.ts';
import { accessBehind, type SqlCall } from '../sql.ts';
import { AnalyticsLink } from './analytics-link.ts';

/** A grid over one link. */
export type LinkedGrid = Omit<Grid, 'analytics'>;

type Tables = Grid['tables'];
type AnyCall = (...parameters: unknown[]) => never;

/** A grid's `analytics`. It opens no socket until it is used. */
export class GridAnalytics implements Analytics<Tables> {
  readonly sql: SqlCall = (...call) => this.target.sql(...call);
  private readonly serving: LinkedGrid;
  private readonly source: Link;
  private readonly open: (link: Link) => LinkedGrid;
  private opened: AnalyticsLink | undefined = undefined;
  /** Each with what it was made from, since a migration replaces those. */
  private bound: readonly [Grid['schema'], LinkedGrid] | undefined = undefined;
  private shown: readonly [Tables, Analytics<Tables>['tables']] | undefined = undefined;

  /** `open` makes a grid over a link, with the schema that `serving` has then. */
  constructor(serving: LinkedGrid, source: Link, open: (link: Link) => LinkedGrid) {
    this.serving = serving;
    this.source = source;
    this.open = open;
  }

  get link(): Link {
    this.opened ??= new AnalyticsLink(this.source);
    if (this.source.closed) this.opened.close();
    else this.opened.adopt(this.source.map);
    return this.opened;
  }

  get reading(): LinkedGrid {
    const { link, serving } = this;
    if (this.bound?.[0] !== serving.schema) this.bound = [serving.schema, this.open(link)];
    return this.bound[1];
  }

  get tables(): Analytics<Tables>['tables'] {
    const { tables } = this.serving;
    if (this.shown?.[0] !== tables) this.shown = [tables, mapTables(tables, (name) => this.readsOf(name))];
    return this.shown[1];
  }

  get lastRead(): AnalyticsMoment | undefined {
    const stamp = this.opened?.moments.lastStamp ?? 0;
    return stamp === 0 ? undefined : momentOf(stamp);
  }

  readonly snapshot: Analytics<Tables>['snapshot'] = (work, options) => this.target.transaction(work, options);

  readonly lag = async (options?: CallOptions): Promise<AnalyticsLag> => {
    const budget = this.source.budget(options);
    const { least } = await clocksOf(this.link, budget);
    const { greatest } = await clocksOf(this.source, budget);
    return { ...momentOf(least), lagMs: Math.max(0, Math.round((greatest - least) / 1000)) };
  };

  readonly catchUp = async (options?: CallOptions): Promise<AnalyticsMoment> => {
    const { link, source } = this;
    const budget = source.budget(options);
    link.observe((await clocksOf(source, budget)).greatest);
    return momentOf((await clocksOf(link, budget)).least);
  };

  close(): void {
    this.opened?.close();
  }

  /** Inside a transaction's callback, the serving grid is the one that knows to refuse. */
  private get target(): LinkedGrid {
    return accessBehind(this.serving).transactor.guard.isInside ? this.serving : this.reading;
  }

  private readsOf(name: string): Analytics<Tables>['tables'][string] {
    const calls = READING_CALLS.map((call) => {
      const read: AnyCall = (...parameters) => (this.target.tables[name][call] as AnyCall)(...parameters);
      return [call, read];
    });
    return Object.fromEntries(calls);
  }
}

export function mapTables<Table>(
  tables: Tables,
  make: (name: string, table: UntypedTable) => Table,
): Record<string, Table> {
  const entries = Object.entries(tables).map(([name, table]) => [name, make(name, table)]);
  return Object.freeze(Object.setPrototypeOf(Object.fromEntries(entries), null));
}

function clocksOf(link: Link, budget: Budget): Promise<Clocks> {
  return askClocks(link, [PIN.clock, 0, 0], budget);
}

function momentOf(stamp: number): AnalyticsMoment {
  return { stamp, time: new Date(Math.floor(stamp / 1000)) };
}
