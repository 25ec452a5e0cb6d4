import type { CallOptions } from '../../client/cluster-link.ts';
import { NO_PARAMS } from '../../client/link/call.ts';
import type { Link } from '../../client/link/link.ts';
import { recordReader } from '../../client/reads/records.ts';
import type { RowsPlan } from '../../plan/plan.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { Rows } from '../../storage/rows.ts';
import { hashCells } from '../../wire/hash.ts';
import { blankRow } from '../table-file.ts';

const KEYS_A_READ = 4096;

/** Looks keys up in a cluster. */
export class StoredRows {
  private readonly link: Link;
  private readonly options: CallOptions;
  private readonly statements: Map<TableModel, { readonly plan: RowsPlan; readonly columns: readonly number[] }> =
    new Map();

  constructor(link: Link, options: CallOptions) {
    this.link = link;
    this.options = options;
  }

  /**
   * The rows of a partition that have one of the keys, with only the cells that identify and place them; entries are
   * whole. `list` names the keys, each as the cells at some positions, and may repeat them.
   */
  async among(
    table: TableModel,
    partition: number,
    list: (add: (cells: Cells, positions: readonly number[]) => void) => void,
  ): Promise<Rows> {
    const asked = new Rows(table);
    list((cells, positions) => {
      const hash = hashCells(cells, positions);
      if (asked.findHashed(hash, cells, positions) === 0) asked.insertKey(hash, cells, positions);
    });
    const statement = this.statementFor(table);
    const read = recordReader<({ cells: Cells } | null)[]>(statement.plan.fields);
    const found = new Rows(table);
    const row = blankRow(table.columns.length);
    const slots = asked.liveSlots();
    for (let from = 0; from < slots.length; from += KEYS_A_READ) {
      const keys = slots.slice(from, from + KEYS_A_READ).map((slot) => asked.readColumns(slot, table.key));
      const partitions = keys.map(() => partition);
      const budget = this.link.budget(this.options);
      const records = await this.link.moments.run(statement, budget, (reads) =>
        reads.getMany(statement, partitions, keys, NO_PARAMS, read, budget),
      );
      for (const record of records) {
        if (record === null) continue;
        statement.columns.forEach((column, at) => (row[column] = record.cells[at]));
        found.insert(hashCells(row, table.key), row, 0);
      }
    }
    return found;
  }

  private statementFor(table: TableModel): { readonly plan: RowsPlan; readonly columns: readonly number[] } {
    if (!this.statements.has(table)) {
      const columns = [...new Set(table.origin ? table.columns.keys() : [...table.key, ...table.partitionBy])];
      const plan: RowsPlan = {
        kind: 'rows',
        table: table.index,
        orderBy: [],
        fields: [{ kind: 'cells', name: 'cells', columns }],
      };
      this.statements.set(table, { plan, columns });
    }
    return this.statements.get(table)!;
  }
}
