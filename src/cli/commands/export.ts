import { exportFile, exportFolder, type FolderExportOptions } from '../../transfer/export-files.ts';
import { printSummary, watched, withGrid } from '../file-work.ts';
import type { ClientOptions } from '../session.ts';
import { printJson } from '../terminal.ts';

interface Options
  extends ClientOptions, Pick<FolderExportOptions, 'format' | 'gzip' | 'tables' | 'overwrite' | 'escape'> {
  readonly json?: boolean;
}

export async function runExport(target: string, file: string | undefined, options: Options): Promise<void> {
  const { format, gzip, tables, overwrite, escape } = options;
  if (file !== undefined && (format ?? gzip ?? tables) !== undefined)
    throw new Error("--format, --gzip and --tables are for a folder; a file's ending tells its format");
  const exported = await withGrid(options, (grid) =>
    watched((watch) => {
      const settings = { overwrite, escape, ...watch };
      if (file !== undefined) return exportFile(grid, target, file, settings);
      return exportFolder(grid, target, { ...settings, format, gzip, tables });
    }),
  );
  if (options.json) printJson(exported);
  else printSummary('exported', 'from', exported.rows);
}
