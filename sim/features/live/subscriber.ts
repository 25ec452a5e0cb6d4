import { isDeepStrictEqual } from 'node:util';
import type { Live, LiveChange } from '../../../src/client/api.ts';
import { LIMITS } from '../../../src/base/limits.ts';
import { RECOVERY_MS } from '../../audit.ts';
import type { SimClient, SimCluster } from '../../world/cluster.ts';
import { oneLine } from '../../world/describe-frame.ts';
import { Violation } from '../../world/violation.ts';
import { keyText, type LiveQuery, type Shown } from './queries.ts';
import { type Safe, safeNow, type Timeline } from './timeline.ts';

interface Showing {
  readonly rows: readonly Shown[];
  readonly safe: Safe;
  readonly time: number;
}

/** One subscription, and all that it has shown. */
export class Subscriber {
  isOpen: boolean = true;
  private readonly cluster: SimCluster;
  private readonly client: SimClient;
  private readonly query: LiveQuery;
  private readonly showings: Showing[] = [];
  private readonly replayed: Map<string, Shown> = new Map();
  private live: Live<Shown> | undefined = undefined;

  constructor(cluster: SimCluster, client: SimClient, query: LiveQuery) {
    const { table, isAggregate, options } = query;
    const calls = client.grid.tables[table.name];
    const onError = (error: Error): void =>
      cluster.world.scheduler.fail(error instanceof Violation ? error : this.violation(`it failed: ${error.stack}`));
    this.cluster = cluster;
    this.client = client;
    this.query = query;
    client.process.run(() => {
      const all = { ...options, onError, timeoutMs: LIMITS.timeoutMs };
      this.live = calls[isAggregate ? 'watchAggregate' : 'watch'](all, (rows, changes) => this.heard(rows, changes));
    });
  }

  close(): void {
    this.isOpen = false;
    this.client.process.run(() => void this.live!.close());
  }

  /** On a cluster without faults it must come to follow its streams, not merely be read afresh. */
  async checkEnd(): Promise<void> {
    const { table, isAggregate, options } = this.query;
    const calls = this.client.grid.tables[table.name];
    let fresh: unknown;
    const isEqual = async (): Promise<boolean> => {
      fresh = await calls[isAggregate ? 'aggregate' : 'find']({ ...options, timeoutMs: RECOVERY_MS });
      return this.live!.state === 'live' && isDeepStrictEqual(this.live!.current, fresh);
    };
    if (await this.cluster.world.until(isEqual, RECOVERY_MS, 200)) return;
    throw this.violation(
      `it ends ${this.live!.state}, with ${oneLine(this.live!.current)}\n  and not ${oneLine(fresh)}`,
    );
  }

  checkShowings(timeline: Timeline): void {
    let from = 0;
    for (const { rows, safe, time } of this.showings) {
      const text = JSON.stringify(rows);
      const stepOf = (start: number): number | undefined => {
        for (const [step, state] of timeline.statesFrom(start, safe)) {
          if (JSON.stringify(this.query.resultIn(state)) === text) return step;
        }
        return undefined;
      };
      const step = stepOf(from);
      if (step === undefined) {
        const fault = stepOf(0) === undefined ? 'no state that was on all backups gives' : 'it went back to';
        throw this.violation(`at ${time.toFixed(2)}, ${fault} ${oneLine(rows)}`);
      }
      from = step;
    }
  }

  private heard(rows: readonly Shown[], changes: readonly LiveChange<Shown, unknown>[]): void {
    const { cluster, replayed } = this;
    const { table, isAggregate } = this.query;
    const columns = isAggregate ? ['group'] : table.key;
    cluster.world.trace.print?.(`${this.describe()} shows ${oneLine(rows)}`);
    if (this.live!.state === 'resyncing') cluster.world.reach('a live result is read afresh');
    this.showings.push({ rows, safe: safeNow(cluster), time: cluster.world.now });
    for (const change of changes) {
      const key = keyText(
        columns,
        typeof change.key === 'object' ? (change.key as Shown) : { [columns[0]]: change.key },
      );
      if (change.previous !== replayed.get(key) || isDeepStrictEqual(change.previous, change.row)) {
        throw this.violation(`${oneLine(change)} follows ${oneLine(replayed.get(key))}`);
      }
      if (change.row === undefined) replayed.delete(key);
      else replayed.set(key, change.row);
    }
    if (rows.length !== replayed.size || rows.some((row) => replayed.get(keyText(columns, row)) !== row)) {
      throw this.violation(`its changes replay to ${oneLine([...replayed.values()])}\n  and not ${oneLine(rows)}`);
    }
  }

  private describe(): string {
    return `${this.client.process.machine} watching ${this.query.table.name} ${oneLine(this.query.options)}`;
  }

  private violation(problem: string): Violation {
    return new Violation('live', `${this.describe()}:\n  ${problem}`);
  }
}
