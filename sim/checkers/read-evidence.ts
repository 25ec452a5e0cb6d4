import { type Call, type Join, joinName, type Read } from '../workload/calls.ts';
import { matches, pointingAt, rowName, targetOf } from '../workload/rows.ts';
import type { Row, Table } from '../workload/tables.ts';
import { type Evidence, isAbsent, violationIn } from './evidence.ts';

/** Notes what a read saw of each row, the rows that it left out included. Throws if the answer contradicts itself. */
export function noteRead(evidence: Evidence, call: Call, read: Read, answer: unknown): void {
  const noteRow = (table: Table, row: Row, joins: readonly Join[]): void => {
    evidence.saw(call, table, row, (state) => state !== undefined && matches(row, state));
    for (const join of joins) {
      const { reference } = join;
      const joined = row[joinName(join)] as unknown;
      if (join.back) {
        noteList(reference.from, joined as Row[], pointingAt(reference, row), join.joins);
        continue;
      }
      const target = targetOf(reference, row);
      if (target === undefined ? joined !== null : !matches((joined ?? undefined) as Row | undefined, target)) {
        const problem = `${rowName(table, row)} is joined by ${reference.name} to a missing or wrong row`;
        throw violationIn(call, 'local-joins', problem);
      }
      if (target !== undefined) noteRow(reference.to, joined as Row, join.joins);
    }
  };

  const noteLeftOut = (table: Table, rows: readonly Row[], where: Row): void => {
    const listed = new Set(rows.map((row) => rowName(table, row)));
    if (listed.size < rows.length) throw violationIn(call, 'each-row-once', `a row of ${table.name} is listed twice`);
    for (const key of table.keys) {
      if (!listed.has(rowName(table, key))) evidence.saw(call, table, key, (state) => !matches(state, where));
    }
  };

  const noteList = (table: Table, rows: readonly Row[], where: Row, joins: readonly Join[]): void => {
    noteLeftOut(table, rows, where);
    for (const row of rows) {
      if (!matches(row, where)) throw violationIn(call, 'linearizable', `${rowName(table, row)} fails the filter`);
      noteRow(table, row, joins);
    }
  };

  const { table } = read;
  switch (read.kind) {
    case 'get':
    case 'getMany':
      return read.keys.forEach((key, at) => {
        const row = (read.kind === 'get' ? answer : (answer as unknown[])[at]) as Row | undefined;
        if (row === undefined) evidence.saw(call, table, key, isAbsent);
        else if (rowName(table, row) === rowName(table, key)) noteRow(table, row, read.joins);
        else throw violationIn(call, 'linearizable', `another row came back for ${rowName(table, key)}`);
      });
    case 'find':
    case 'scan':
      return noteList(table, answer as Row[], read.where, read.joins);
    case 'count':
      if (answer === table.keys.length) return;
      throw violationIn(call, 'each-row-once', `${table.name} always has ${table.keys.length} rows`);
    case 'census':
      noteLeftOut(table, answer as Row[], {});
      for (const group of answer as Row[]) {
        if (group.rows !== 1) throw violationIn(call, 'each-row-once', `${rowName(table, group)} is counted twice`);
        evidence.saw(call, table, group, (state) => state?.tag === group.tag);
      }
  }
}
