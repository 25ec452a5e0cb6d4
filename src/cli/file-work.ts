import { Presets, SingleBar } from 'cli-progress';
import { counted } from '../base/format.ts';
import { sum } from '../base/sum.ts';
import type { Grid } from '../client/api.ts';
import { connect } from '../embed/connect.ts';
import type { Progress } from '../transfer/progress.ts';
import type { FileFormat } from '../transfer/table-file.ts';
import { interruptible } from './interruptible.ts';
import { type ClientOptions, clusterSchema, linkOptions } from './session.ts';
import { print, printError } from './terminal.ts';

export interface FormatFlags extends Omit<FileFormat, 'nullText'> {
  readonly null?: string;
}

export interface Watch {
  readonly signal: AbortSignal;
  readonly progress: Progress;
}

export function formatOf({
  null: nullText,
  emptyAsNull,
  ignoreUnknown,
  dates,
  decimal,
  escaped,
}: FormatFlags): FileFormat {
  return { nullText, emptyAsNull, ignoreUnknown, dates, decimal, escaped };
}

export function printNote(message: string): void {
  printError(`note: ${message}`);
}

/** Runs long work under a bar, which draws only on a terminal, and lets it clean up after Ctrl-C. */
export async function watched<Result>(work: (watch: Watch) => Promise<Result>): Promise<Result> {
  // Leaving line wrapping alone means that a second Ctrl-C has nothing to restore.
  const style = { format: '{bar} {percentage}% {phase}', clearOnComplete: true, linewrap: true };
  const bar = new SingleBar(style, Presets.shades_classic);
  const progress: Progress = {
    began(phase, total) {
      bar.stop();
      bar.start(total, 0, { phase });
    },
    advance: (amount) => bar.increment(amount),
  };
  return interruptible((signal) => work({ signal, progress })).finally(() => bar.stop());
}

export async function withGrid<Result>(options: ClientOptions, use: (grid: Grid) => Promise<Result>): Promise<Result> {
  const grid = await connect(options.url, { schema: await clusterSchema(options), ...(await linkOptions(options)) });
  return use(grid).finally(() => grid.close());
}

export function rowLines(rows: Readonly<Record<string, number>>): string[] {
  return Object.entries(rows).map(([table, count]) => `${table}: ${counted(count, 'row')}`);
}

/** Such as `imported 3 rows into 2 tables in 0.1 s`. */
export function printSummary(verb: string, preposition: string, rows: Readonly<Record<string, number>>): void {
  const counts = Object.values(rows);
  const tables = counted(counts.length, 'table');
  print(
    ...rowLines(rows),
    `${verb} ${counted(sum(counts), 'row')} ${preposition} ${tables} in ${process.uptime().toFixed(1)} s`,
  );
}
