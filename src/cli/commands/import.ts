import { stat } from 'node:fs/promises';
import { counted } from '../../base/format.ts';
import { sum } from '../../base/sum.ts';
import { keepGarbageLow } from '../../transfer/garbage.ts';
import { importFile, importFolder, type ImportOptions } from '../../transfer/import-files.ts';
import { type FormatFlags, formatOf, printNote, printSummary, rowLines, watched, withGrid } from '../file-work.ts';
import type { ClientOptions } from '../session.ts';
import { print, printJson } from '../terminal.ts';

interface Options
  extends ClientOptions, FormatFlags, Pick<ImportOptions, 'replace' | 'rejects' | 'dryRun' | 'workers' | 'scratch'> {
  readonly json?: boolean;
}

export async function runImport(target: string, file: string | undefined, options: Options): Promise<void> {
  if (file === undefined && !(await stat(target)).isDirectory()) {
    throw new Error(`${target} is not a folder; to load one file, name its table: firngrid import TABLE FILE`);
  }
  const { replace, rejects, dryRun, workers, scratch } = options;
  const settings = { format: formatOf(options), replace, rejects, dryRun, workers, scratch, note: printNote };
  keepGarbageLow();
  const imported = await withGrid(options, (grid) =>
    watched((watch) => {
      const all = { ...settings, ...watch };
      return file === undefined ? importFolder(grid, target, all) : importFile(grid, target, file, all);
    }),
  );
  if (options.json) return printJson(imported);
  printSummary(dryRun ? 'stored nothing, and checked' : 'imported', dryRun ? 'for' : 'into', imported.rows);
  const rejected = sum(Object.values(imported.rejected));
  if (rejected > 0)
    print(`rejected ${counted(rejected, 'row')} (${rowLines(imported.rejected).join(', ')}); see ${rejects}`);
}
