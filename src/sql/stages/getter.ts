import type { Reads } from '../../client/cluster-link.ts';
import type { Link } from '../../client/link/link.ts';
import { Execution } from '../../client/reads/execution.ts';
import { type Address, locateRows } from '../../client/reads/locating.ts';
import { recordReader } from '../../client/reads/records.ts';
import { partitionPositions } from '../../plan/keys.ts';
import type { Param, RowsPlan } from '../../plan/plan.ts';
import { paramsOf } from '../../plan/step.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { Row } from '../values/value.ts';
import type { SentRecord } from './fetching.ts';
import type { Request } from './request.ts';
import type { Run } from './run.ts';

/** Runs a SELECT whose answer is at most one row, found by its key, as the typed API would get it. */
export class Getter {
  /** The key alone tells the row's partition, so one node answers. */
  readonly isDirect: boolean;
  private readonly table: TableModel;
  private readonly positions: readonly number[];
  private readonly request: Request<RowsPlan>;
  private readonly keyIn: (run: Run) => Cells | undefined;
  private readonly rowOf: (sent: SentRecord, run: Run) => Row;

  constructor(table: TableModel, request: Request<RowsPlan>, keyIn: Getter['keyIn'], rowOf: Getter['rowOf']) {
    this.isDirect = table.locator === undefined;
    this.table = table;
    this.positions = this.isDirect ? partitionPositions(table) : [];
    this.request = request;
    this.keyIn = keyIn;
    this.rowOf = rowOf;
  }

  /** Whether runs differ only in their keys, so that `many` can take more than one. */
  get isShared(): boolean {
    return this.request.used.length === 0;
  }

  /** For one that `isDirect`, and so needs no moment. */
  one(link: Link, run: Run): Promise<Row[]> {
    const key = this.keyIn(run);
    const bound = this.request.bind(run);
    const step = this.request.stepFor(bound);
    if (key === undefined || step === null) return Promise.resolve([]);
    const read = recordReader<(SentRecord | null)[]>(step.plan.fields);
    const partition = partitionOf(key, this.positions, link.map.partitions.length);
    return link
      .get(step, partition, key, paramsOf(step, bound as Param[]), read, run.budget)
      .then(([sent]) => (sent === null ? [] : [this.rowOf(sent, run)]));
  }

  /** The rows of each run, with one request to each node. The runs have one viewpoint and budget. */
  async many(runs: readonly Run[]): Promise<Row[][]> {
    const [first] = runs;
    const { reads } = first.viewpoint;
    const results = runs.map((): Row[] => []);
    const bound = this.request.bind(first);
    const step = this.request.stepFor(bound);
    const named = runs.map((run, at) => ({ at, key: this.keyIn(run) })).filter(({ key }) => key !== undefined);
    if (step === null || named.length === 0) return results;
    const keys = named.map(({ key }) => key!);
    const addresses = this.isDirect
      ? this.addressesOf(keys, reads)
      : await locateRows(reads, this.table, keys, first.budget);
    const found = named.filter((_, at) => addresses[at] !== undefined);
    if (found.length === 0) return results;
    const execution = new Execution(reads, bound as Param[], first.budget);
    const records = await execution.rowsByKey(
      step,
      addresses.filter((address) => address !== undefined).map(([partition]) => partition),
      found.map(({ key }) => key!),
    );
    first.hold(execution.receivedBytes);
    found.forEach(({ at }, place) => records[place] && results[at].push(this.rowOf(records[place], runs[at])));
    return results;
  }

  private addressesOf(keys: readonly Cells[], { map }: Reads): Address[] {
    return keys.map((key) => [partitionOf(key, this.positions, map.partitions.length), key]);
  }
}
