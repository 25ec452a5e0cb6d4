import { counted, formatBytes, tabulate } from '../../base/format.ts';
import { sum } from '../../base/sum.ts';
import type { Link } from '../../client/link/link.ts';
import { type Published, publishVersion, rollBack, unpublish } from '../../client/loads/publishing.ts';
import { listDatasets, withVersion } from '../../datasets/versions.ts';
import { bucketAt, type BucketFlags } from '../bucket-options.ts';
import { damageLines } from '../damage-lines.ts';
import { interruptible } from '../interruptible.ts';
import { type ClientOptions, linkTo } from '../session.ts';
import { print, printJson } from '../terminal.ts';

interface Options extends ClientOptions, BucketFlags {
  readonly dataset?: string;
  readonly allowDrop?: boolean;
  readonly json?: boolean;
}

export async function runList(location: string, options: Options): Promise<void> {
  const versions = await listDatasets(await bucketAt(location, options));
  if (options.json) return printJson(versions);
  if (versions.length === 0) return print(`${location} holds no dataset`);
  const lines = versions.flatMap((listed) => {
    if ('damage' in listed) return [];
    const { name, version, builtAt, partitions, rows, bytes, writtenBytes } = listed;
    const sizes = [sum(Object.values(rows)), formatBytes(bytes), formatBytes(writtenBytes)];
    return [[name, String(version), builtAt.toISOString(), partitions, ...sizes]];
  });
  print(
    ...tabulate([['dataset', 'version', 'built', 'partitions', 'rows', 'size', 'new'], ...lines], 3),
    ...damageLines(versions),
  );
}

export async function runPublish(location: string, number: number | undefined, options: Options): Promise<void> {
  const bucket = await bucketAt(location, options);
  const { dataset: name, allowDrop } = options;
  const published = await withLink(options, (link, signal) =>
    withVersion(link, bucket, { name, version: number, signal }, (version) =>
      publishVersion(link, version, { allowDrop, signal }),
    ),
  );
  report('published', published, options);
}

export async function runRollback(location: string | undefined, options: Options): Promise<void> {
  const published = await withLink(options, (link, signal) =>
    rollBack(
      link,
      options.dataset,
      async (name, { location: recorded, version }, use) =>
        withVersion(link, await bucketAt(location ?? recorded, options), { name, version, signal }, use),
      { signal },
    ),
  );
  report('rolled back to', published, options);
}

export async function runUnpublish(options: Options): Promise<void> {
  const former = await withLink(options, (link, signal) => unpublish(link, options.dataset, { signal }));
  if (options.json) printJson(former);
  else print(`unpublished ${former.name}; now writable: ${former.tables.join(', ')}`);
}

async function withLink<Result>(
  options: Options,
  use: (link: Link, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const link = await linkTo(options);
  return interruptible((signal) => use(link, signal)).finally(() => link.close());
}

function report(verb: string, published: Published, { json }: Options): void {
  if (json) return printJson(published);
  const { name, version, previous, changedRows, sentBytes, fetchedBytes } = published;
  if (previous === version && changedRows === 0) return print(`version ${version} of ${name} is published already`);
  const moved = `sent ${formatBytes(sentBytes)}${fetchedBytes > 0 ? `, nodes fetched ${formatBytes(fetchedBytes)}` : ''}`;
  const replaced = previous === undefined ? '' : ` in place of ${previous}`;
  print(`${verb} version ${version} of ${name}${replaced}: ${counted(changedRows, 'row')} changed; ${moved}`);
}
