import { counted, formatBytes, percent, tabulate } from '../../base/format.ts';
import { type Advice, advise, type TableAdvice } from '../../forecast/advice.ts';
import { planLayout } from '../../forecast/layout.ts';
import { readDataSet } from '../../forecast/read-folder.ts';
import type { FileFormat } from '../../transfer/table-file.ts';
import { readSchemaFile, type SqlOptions } from '../schema-file.ts';
import { print, printError, printJson } from '../terminal.ts';

interface Options extends SqlOptions, Omit<FileFormat, 'nullText'> {
  readonly data: string;
  readonly nodes: number;
  readonly backups: number;
  readonly partitions: number;
  readonly null?: string;
  readonly json?: boolean;
}

export async function runAdvise(path: string, firstPort: number, options: Options): Promise<void> {
  const { nodes, backups, partitions } = options;
  const { model } = await readSchemaFile(path, options);
  const note = (message: string): void => printError(`note: ${message}`);
  const dataSet = await readDataSet(model, options.data, { ...options, nullText: options.null, note });
  // The addresses that `firngrid dev` gives its nodes.
  const members = Array.from({ length: nodes }, (_, at) => ({ url: `ws://127.0.0.1:${firstPort + at}`, zone: null }));
  const advice = advise(dataSet, planLayout({ nodes: members, backups, partitions }));
  if (options.json) return printJson({ nodes, backups, partitions, ...advice });
  print(
    `advice for ${counted(nodes, 'node')}, ${counted(backups, 'backup')} and ${counted(partitions, 'partition')}; computed, not run`,
    ...[tableLines, memoryLines, strategyLines].flatMap((lines) => ['', ...lines(advice)]),
    ...(advice.warnings.length > 0 ? [''] : []),
    ...advice.warnings.map(({ message }) => `warning: ${message}`),
  );
}

function roleOf({ kind, partitionBy }: TableAdvice): string {
  return kind === 'fact' ? `fact by (${partitionBy.join(', ')})` : kind;
}

function tableLines({ given, recommended }: Advice): string[] {
  const rows = recommended.tables.map((table, index) => {
    const [role, before] = [roleOf(table), roleOf(given.tables[index])];
    const copying = table.kind === 'fact' ? ['-', '-'] : [percent(table.connectedRows, table.rows), table.copies];
    return [table.name, role, role === before ? 'the same' : before, table.rows, ...copying];
  });
  return tabulate([['table', 'recommended', 'as given', 'rows', 'reached', 'copies'], ...rows], 3);
}

function memoryLines({ given, recommended }: Advice): string[] {
  const rows = Object.entries({ 'as given': given, recommended }).map(([name, { meanNodeBytes, fullestNodeBytes }]) => [
    name,
    formatBytes(meanNodeBytes),
    formatBytes(fullestNodeBytes),
  ]);
  return tabulate([['memory for rows', 'mean node', 'fullest node'], ...rows]);
}

function strategyLines({ strategies }: Advice): string[] {
  const rows = strategies.map((cost) => [
    cost.name === 'connected' ? 'connected (firngrid)' : cost.name,
    formatBytes(cost.meanNodeBytes),
    formatBytes(cost.copyBytes),
    cost.messagesPerJoin.toFixed(1),
    cost.messagesPerDimensionUpdate.toFixed(1),
  ]);
  return tabulate([['strategy', 'mean node', 'all copies', 'messages a join', 'messages an update'], ...rows]);
}
