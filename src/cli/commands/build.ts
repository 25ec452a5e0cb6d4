import { counted, formatBytes } from '../../base/format.ts';
import { buildDataset, type BuildOptions } from '../../datasets/build.ts';
import { bucketAt, type BucketFlags } from '../bucket-options.ts';
import { keepGarbageLow } from '../../transfer/garbage.ts';
import { type FormatFlags, formatOf, printNote, rowLines, watched } from '../file-work.ts';
import { readSchemaFile, type SqlOptions } from '../schema-file.ts';
import { print, printJson } from '../terminal.ts';

interface Options
  extends BucketFlags, SqlOptions, FormatFlags, Pick<BuildOptions, 'from' | 'partitions' | 'workers' | 'scratch'> {
  readonly schema?: string;
  readonly dataset?: string;
  readonly keepVersions?: number;
  readonly json?: boolean;
}

export async function runBuild(folder: string, location: string, options: Options): Promise<void> {
  const { dataset, from, partitions, workers, scratch } = options;
  const schema = options.schema === undefined ? undefined : await readSchemaFile(options.schema, options);
  const format = formatOf(options);
  const bucket = await bucketAt(location, options);

  const settings = { name: dataset, schema, from, partitions, keep: options.keepVersions, format, workers, scratch };
  keepGarbageLow();
  const built = await watched((watch) => buildDataset(folder, bucket, { ...settings, note: printNote, ...watch }));
  if (options.json) return printJson(built);
  const written = `${built.written.toLocaleString('en-US')} of ${counted(built.segments, 'segment')}`;
  print(
    ...rowLines(built.rows),
    `built version ${built.version} of ${built.name}; wrote ${written}, ${formatBytes(built.writtenBytes)}`,
  );
}
