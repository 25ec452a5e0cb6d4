import { mapParallel } from '../../base/parallel.ts';
import { describeRow } from '../../client/link/call-error.ts';
import { type Cells, pickCells, sameCells } from '../../schema/cell.ts';
import { cellsFromEntry } from '../../schema/entries.ts';
import type { ReferenceModel, TableModel } from '../../schema/model.ts';
import { tableGroups } from '../../schema/table-groups.ts';
import type { Rows } from '../../storage/rows.ts';
import type { Destination } from '../check/check-files.ts';
import type { Job, Problem, Report } from '../check/job.ts';
import { LIST, type Lists, unmetOf } from '../check/lists.ts';
import { sharedValue } from '../check/merge.ts';
import { Problems } from '../check/problems.ts';
import { isMet, missingTarget } from '../check/references.ts';
import { isCyclic, RowGraph } from './row-graph.ts';
import type { StoredRows } from './stored-rows.ts';

/** Partitions that are asked at a time. */
const WIDTH = 8;

export interface ClusterRules extends Pick<Job, 'live' | 'rejects'> {
  readonly replace: boolean;
}

/** Extends the check of some files with the keys that a cluster already has. */
export class ClusterCheck implements Destination {
  private readonly stored: StoredRows;
  private readonly rules: ClusterRules;

  constructor(stored: StoredRows, rules: ClusterRules) {
    this.stored = stored;
    this.rules = rules;
  }

  async consult(lists: Lists): Promise<Report> {
    const { live, rejects, replace } = this.rules;
    const found = new Problems(rejects);
    const tables = lists.model.tables.filter(({ name }) => live.includes(name));
    await mapParallel(partitionsOf(lists), WIDTH, async (partition) => {
      for (const table of tables) {
        const keyed = replace ? [] : [table.locator ?? table];
        for (const holder of [...keyed, ...table.entryTables.filter((entries) => entries !== table.locator)])
          await this.findClashes(lists, holder, partition, found);
        for (const reference of table.referrers) await this.findOrphans(lists, reference, partition, found);
      }
    });
    return found;
  }

  /** Rows on a cycle can form a chain of any length, which is followed here in one go. */
  async dependants(lists: Lists, origins: ReadonlySet<number>): Promise<Problem[]> {
    const problems: Problem[] = [];
    for (const tables of tableGroups(lists.model.tables).filter(isCyclic)) {
      const graph = new RowGraph(lists, tables);
      const originOf = (row: number): number => graph.at(row)[0].stamps.values[graph.at(row)[1]];
      const lost = new Set(
        Array.from({ length: graph.size }, (_, row) => row).filter((row) => origins.has(originOf(row))),
      );
      if (lost.size === 0) continue;
      const inCluster = await this.originsInCluster(lists, tables);
      const children = new Map<number, [child: number, by: ReferenceModel][]>();
      for (let row = 0; row < graph.size; row++)
        for (const [parent, by] of graph.parentsOf(row))
          if (!children.get(parent)?.push([row, by])) children.set(parent, [[row, by]]);
      for (const parent of lost) {
        if (inCluster.has(originOf(parent))) continue;
        for (const [child, by] of children.get(parent) ?? []) {
          if (lost.has(child)) continue;
          lost.add(child);
          const [rows, slot] = graph.at(child);
          problems.push(missingTarget(by, rows.readColumns(slot, by.columns), originOf(child), true));
        }
      }
    }
    return problems;
  }

  /** `holder` is a table, or one of entries. */
  private async findClashes(lists: Lists, holder: TableModel, partition: number, found: Problems): Promise<void> {
    const table = holder.origin?.table ?? holder;
    const keyOf = (cells: Cells): Cells =>
      holder === table ? pickCells(cells, table.key) : cellsFromEntry(holder, cells, table.key);
    const stored = await this.withKeysOfPuts(lists, holder, partition);
    if (stored.size === 0) return;
    lists.each(LIST.puts, holder, partition, (cells, origin) => {
      const slot = stored.find(cells, holder.key);
      if (slot === 0) return;
      const code = 'DUPLICATE_KEY';
      if (holder === table || holder === table.locator) {
        const cause = `${describeRow(table, keyOf(cells))} is in the cluster already; to replace it, pass --replace`;
        found.report({ code, origin, cause });
      } else if (!sameCells(keyOf(stored.read(slot)), keyOf(cells))) {
        found.report({ code, origin, cause: `${sharedValue(holder, cells, stored.read(slot))} in the cluster` });
      }
    });
  }

  private async findOrphans(
    lists: Lists,
    reference: ReferenceModel,
    partition: number,
    found: Problems,
  ): Promise<void> {
    const { from, to } = reference;
    if (!lists.has(unmetOf(reference), from, partition)) return;
    const positions = [...to.key.keys()];
    const targets = await this.stored.among(to, partition, (add) =>
      lists.each(unmetOf(reference), from, partition, (need) => add(need, positions)),
    );
    lists.each(unmetOf(reference), from, partition, (need, origin) => {
      if (!isMet(targets, need)) found.report(missingTarget(reference, need, origin, this.rules.rejects));
    });
  }

  /** Of the rows whose key the cluster has, and goes on having if they are rejected. */
  private async originsInCluster(lists: Lists, tables: readonly TableModel[]): Promise<Set<number>> {
    const origins = new Set<number>();
    for (const table of tables.filter(({ name }) => this.rules.live.includes(name))) {
      await mapParallel(partitionsOf(lists), WIDTH, async (partition) => {
        const stored = await this.withKeysOfPuts(lists, table, partition);
        lists.each(LIST.puts, table, partition, (row, origin) => {
          if (stored.find(row, table.key) !== 0) origins.add(origin);
        });
      });
    }
    return origins;
  }

  private withKeysOfPuts(lists: Lists, table: TableModel, partition: number): Promise<Rows> {
    return this.stored.among(table, partition, (add) =>
      lists.each(LIST.puts, table, partition, (row) => add(row, table.key)),
    );
  }
}

function partitionsOf({ partitions }: Lists): number[] {
  return Array.from({ length: partitions }, (_, partition) => partition);
}
