import { isDeepStrictEqual } from 'node:util';
import type { GridNode } from '../../../src/node/grid-node.ts';
import { buildModel } from '../../../src/schema/build-model.ts';
import type { TableModel } from '../../../src/schema/model.ts';
import { RECOVERY_MS } from '../../audit.ts';
import { makeTable, type Row, type Table } from '../../workload/tables.ts';
import type { SimCluster } from '../../world/cluster.ts';
import { oneLine } from '../../world/describe-frame.ts';
import { Violation } from '../../world/violation.ts';
import type { Stage } from '../feature.ts';
import { keyText, type State } from '../live/queries.ts';
import { withWrites, writesIn } from '../live/timeline.ts';
import type { Question } from './questions.ts';

interface Answered {
  readonly question: Question;
  readonly stamp: number;
  readonly answer: unknown;
}

/**
 * The serving cluster's state at every stamp, from the changes that its partitions keep for a change feed. Analytics
 * nodes are fed another way.
 */
export class Chronicle {
  /** Of every feature. The simulator's own kind are as given; the others have only their names and keys. */
  tables: readonly Table[] = [];
  first: State = new Map();
  /** `first` is the state at this stamp. Answers are judged only from then on. */
  private from: number = Infinity;
  private readonly cluster: SimCluster;
  /** As they were before any migration, which is how the readers know them. */
  private stored: readonly TableModel[] = [];
  private readonly answers: Answered[] = [];
  /** Those that have ended too, since a lost partition's log is only in one of them. */
  private readonly nodes: GridNode[] = [];

  constructor({ cluster }: Stage) {
    this.cluster = cluster;
    cluster.mapWatchers.add(() => this.noteNodes());
  }

  async start(known: readonly Table[], models: readonly TableModel[], isRecording: boolean): Promise<void> {
    const { cluster } = this;
    const bare = ({ name, kind, key, columns }: TableModel): Table =>
      makeTable(name, kind, [Object.fromEntries(key.map((column) => [columns[column].name, 0]))]);
    this.tables = models.map((model) => known.find(({ name }) => name === model.name) ?? bare(model));
    this.stored = buildModel(cluster.map.schema!).stored;
    await (isRecording ? this.record() : this.readFirst());
  }

  /** Has the partitions keep their changes, and takes the present state as the first. */
  async record(): Promise<void> {
    const { cluster } = this;
    const feed = cluster.clients[0].grid.changes({ timeoutMs: RECOVERY_MS });
    await feed.ready;
    await feed.close();
    await this.readFirst();
    this.from = Math.max(...cluster.nodes.map(({ node }) => node.stamps.latest));
  }

  private async readFirst(): Promise<void> {
    const { cluster } = this;
    const { tables } = cluster.clients[0].grid;

    const read = async (table: Table): Promise<readonly [Table, Map<string, Row>]> => {
      const rows = (await tables[table.name].find({ timeoutMs: RECOVERY_MS })) as Row[];
      return [table, new Map(rows.map((row) => [keyText(table.key, row), row]))];
    };
    this.first = new Map(await Promise.all(this.tables.map(read)));
  }

  add(question: Question, stamp: number, answer: unknown): void {
    if (stamp >= this.from) this.answers.push({ question, stamp, answer });
  }

  /** Judges the answers since the last check. */
  check(): void {
    const writes = writesIn(this.cluster, this.tables, (partition) => this.keeperOf(partition), this.stored);
    let state = this.first;
    let applied = 0;
    for (const { question, stamp, answer } of this.answers
      .splice(0)
      .toSorted((left, right) => left.stamp - right.stamp)) {
      const from = applied;
      while (writes[applied]?.stamp <= stamp) applied++;
      state = withWrites(state, writes.slice(from, applied));
      const expected = question.answerIn(state);
      if (isDeepStrictEqual(answer, expected)) continue;
      const problem = `at ${stamp}, ${question.text} gave\n  ${oneLine(answer)}\n  but the cluster had\n  ${oneLine(expected)}`;
      throw new Violation('analytics', problem);
    }
  }

  private noteNodes(): void {
    for (const { node } of this.cluster.nodes) if (!this.nodes.includes(node)) this.nodes.push(node);
  }

  private keeperOf(partition: number): GridNode {
    const { leader, inSync } = this.cluster.map.partitions[partition];
    if (leader !== null) return this.cluster.nodeById(leader)!.node;
    const lengthAt = ({ id, replicas }: GridNode): number =>
      inSync.includes(id) ? (replicas?.[partition].length ?? -1) : -1;
    return this.nodes.reduce((best, node) => (lengthAt(node) > lengthAt(best) ? node : best));
  }
}
