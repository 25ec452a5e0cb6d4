export {
  type Exported,
  exportFile,
  exportFolder,
  type ExportOptions,
  type FolderExportOptions,
} from './export-files.ts';
export type { FormatName } from './file-names.ts';
export { type Imported, importFile, importFolder, type ImportOptions } from './import-files.ts';
export type { Phase, Progress } from './progress.ts';
export type { FileFormat } from './read/records.ts';
