import { counted, formatBytes } from '../../base/format.ts';
import { buildDataset, type BuildOptions } from '../../datasets/build.ts';
import type { FileFormat } from '../../transfer/table-file.ts';
import { bucketAt, type BucketFlags } from '../bucket-options.ts';
import { readSchemaFile, type SqlOptions } from '../schema-file.ts';
import { interruptible } from '../interruptible.ts';
import { print, printError, printJson } from '../terminal.ts';

interface Options
  extends BucketFlags, SqlOptions, FileFormat, Pick<BuildOptions, 'from' | 'partitions' | 'workers' | 'scratch'> {
  readonly schema?: string;
  readonly dataset?: string;
  readonly keepVersions?: number;
  readonly null?: string;
  readonly json?: boolean;
}

export async function runBuild(folder: string, location: string, options: Options): Promise<void> {
  const { dataset, from, partitions, workers, scratch, emptyAsNull, ignoreUnknown, dates, decimal } = options;
  const schema = options.schema === undefined ? undefined : await readSchemaFile(options.schema, options);
  const format = { nullText: options.null, emptyAsNull, ignoreUnknown, dates, decimal };
  const bucket = await bucketAt(location, options);
  const note = (message: string): void => printError(`note: ${message}`);
  const settings = { name: dataset, schema, from, partitions, keep: options.keepVersions, format, workers, scratch };
  const built = await interruptible((signal) => buildDataset(folder, bucket, { ...settings, note, signal }));
  if (options.json) return printJson(built);
  const written = `${built.written.toLocaleString('en-US')} of ${counted(built.segments, 'segment')}`;
  print(
    ...Object.entries(built.rows).map(([table, rows]) => `${table}: ${counted(rows, 'row')}`),
    `built version ${built.version} of ${built.name}; wrote ${written}, ${formatBytes(built.writtenBytes)}`,
  );
}
