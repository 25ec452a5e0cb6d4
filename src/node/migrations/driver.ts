import { GridError } from '../../base/errors.ts';
import { mapParallel } from '../../base/parallel.ts';
import { hasCode } from '../../client/link/call-error.ts';
import type { Link } from '../../client/link/link.ts';
import { partitionsOfKeys, rawRows } from '../../client/reads/raw-rows.ts';
import type { Transactor } from '../../client/transactions/transactor.ts';
import { hasCells } from '../../schema/cell.ts';
import type { ReferenceModel, SchemaModel } from '../../schema/model.ts';
import type { Bookmark, Survey, Surveyed } from '../../wire/migrations.ts';
import { fillEntries } from './fill-entries.ts';
import { isPending, missingTarget, needsSurvey } from './survey.ts';

const PARTITIONS_AT_ONCE = 2;
const SETTLING_AT_ONCE = 256;
const RETRY_MS = 100;

/** One run through a pending migration. It can be repeated, by any node, and changes nothing but pending entries. */
export class Driver {
  private readonly transactor: Transactor;
  private readonly link: Link;
  /** The node's own, which has the pending references. */
  private readonly schema: SchemaModel;
  private readonly version: number;
  private readonly isWanted: () => boolean;

  constructor(transactor: Transactor, schema: SchemaModel, isWanted: () => boolean) {
    this.transactor = transactor;
    this.link = transactor.link;
    this.schema = schema;
    this.version = schema.version;
    this.isWanted = isWanted;
  }

  /** Resolves to a stamp above every write of an earlier version, once every stored row suits the new schema. */
  async run(): Promise<number> {
    const partitions = [...this.link.map.partitions.keys()];
    const stamps = await mapParallel(partitions, SETTLING_AT_ONCE, (partition) => this.settle(partition));
    for (const { index } of this.schema.stored.filter(needsSurvey))
      await mapParallel(partitions, PARTITIONS_AT_ONCE, (partition) => this.survey(index, partition));
    return stamps.reduce((highest, stamp) => Math.max(highest, stamp));
  }

  private async settle(partition: number): Promise<number> {
    const { link, version } = this;
    for (;;) {
      const order = { kind: 'settle', version } as const;
      const stamp = await this.persist(() => link.migrate<number | null>(partition, order, link.budget(undefined)));
      if (stamp !== null) return stamp;
    }
  }

  private async survey(table: number, partition: number): Promise<void> {
    const { link, version } = this;
    for (let from: Bookmark | null = null, isDone = false; !isDone;) {
      const order: Survey = { kind: 'survey', version, table, from };
      const { keys, doubts, next }: Surveyed = await this.persist(() =>
        link.migrate(partition, order, link.budget(undefined)),
      );
      let areFound = true;
      for (const reference of this.schema.stored[table].references.filter(isPending)) {
        const own = doubts.filter(([index]) => index === reference.index);
        areFound &&= own.length === 0 || (await this.persist(() => this.findTargets(reference, own)));
      }
      if (!areFound) continue;
      if (keys.length > 0) await this.persist(() => fillEntries(this.transactor, link.tables[table], keys));
      [from, isDone] = [next, next === null];
    }
  }

  /** Throws if a row refers to nothing. False if one did, but has changed since, so that others may still. */
  private async findTargets(reference: ReferenceModel, doubts: Surveyed['doubts']): Promise<boolean> {
    const { link, transactor } = this;
    const [from, to] = [link.tables[reference.from.index], link.tables[reference.to.index]];
    const budget = link.budget(undefined);
    const targets = doubts.map(([, , target]) => target);
    const found = await rawRows(link, to, partitionsOfKeys(link, to, targets), targets, budget);
    if (!found.includes(null)) return true;
    const [, key, target] = doubts[found.indexOf(null)];
    await transactor.write(budget, undefined, async ({ reads, cache }) => {
      await Promise.all([reads.load(from, [key], budget), reads.load(to, [target], budget)]);
      if (hasCells(cache.find(from, key)!.row, reference.columns, target) && cache.find(to, target)!.row === undefined)
        throw missingTarget(reference, key, target);
    });
    return false;
  }

  /** Outlasts faults. Every step does the same when it is repeated. */
  private async persist<T>(step: () => Promise<T>): Promise<T> {
    const { link } = this;
    for (;;) {
      if (!this.isWanted()) throw new GridError('UNAVAILABLE', 'this node no longer drives the migration');
      try {
        return await step();
      } catch (error) {
        if (!isPassing(error)) throw error;
      }
      await link.pause(RETRY_MS, link.budget(undefined), 'the migration was interrupted');
    }
  }
}

/** Whether it says nothing of the migration itself. */
export function isPassing(error: unknown): boolean {
  return hasCode(error, 'UNAVAILABLE') || hasCode(error, 'OUTCOME_UNKNOWN') || hasCode(error, 'CONFLICT');
}
