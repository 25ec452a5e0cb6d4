import { stat } from 'node:fs/promises';
import { Presets, SingleBar } from 'cli-progress';
import { counted, printable } from '../../base/format.ts';
import { sum } from '../../base/sum.ts';
import { connect } from '../../embed/connect.ts';
import type { SchemaModel } from '../../schema/model.ts';
import { sourceFor, sourcesIn, type Source } from '../../transfer/folder.ts';
import { importFiles, type ImportOptions, type ImportProgress } from '../../transfer/import-files.ts';
import { clusterSchema, linkOptions, type ClientOptions } from '../session.ts';
import { print, printError } from '../terminal.ts';

interface Options extends ClientOptions, Omit<ImportOptions, 'nullText' | 'progress'> {
  readonly null?: string;
}

export async function runImport(target: string, file: string | undefined, options: Options): Promise<void> {
  if (file === undefined && !(await stat(target)).isDirectory()) {
    throw new Error(`${target} is not a folder; to load one file, name its table: firngrid import TABLE FILE`);
  }
  const grid = await connect(options.url, { schema: await clusterSchema(options), ...(await linkOptions(options)) });
  // It draws only on a terminal. Leaving line wrapping alone means that Ctrl-C has nothing to restore.
  const bar = new SingleBar(
    { format: '{bar} {percentage}% {table}', clearOnComplete: true, linewrap: true },
    Presets.shades_classic,
  );
  try {
    const { model } = grid.schema;
    const sources = file === undefined ? await folderSources(model, target) : [sourceFor(model, target, file)];
    const started = performance.now();
    const stored = await importFiles(grid, sources, { ...options, nullText: options.null, progress: shownOn(bar) });
    const seconds = ((performance.now() - started) / 1000).toFixed(1);
    print(
      `imported ${counted(sum([...stored.values()]), 'row')} into ${counted(stored.size, 'table')} in ${seconds} s`,
    );
  } finally {
    bar.stop();
    await grid.close();
  }
}

async function folderSources(model: SchemaModel, folder: string): Promise<Source[]> {
  const sources = await sourcesIn(model, folder);
  const absent = model.tables.filter((table) => !sources.some((source) => source.table === table));
  if (absent.length > 0) printError(`note: ${folder} has no CSV file for ${absent.map(({ name }) => name).join(', ')}`);
  return sources;
}

function shownOn(bar: SingleBar): ImportProgress {
  return {
    note: (message) => printError(`note: ${message}`),
    began: (table, bytes) => bar.start(bytes, 0, { table: printable(table) }),
    read: (bytes) => bar.increment(bytes),
    stored: (table, rows) => {
      bar.stop();
      print(`${table}: ${counted(rows, 'row')}`);
    },
  };
}
