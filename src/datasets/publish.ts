import { checkOptionNames } from '../base/options.ts';
import type { CallOptions } from '../client/cluster-link.ts';
import { type DropOptions, type Published, publishVersion, rollBack, unpublish } from '../client/loads/publishing.ts';
import type { BucketOptions } from '../platform/buckets.ts';
import { type AnyGrid, linkOf } from '../transfer/connection.ts';
import type { Publication } from '../wire/loads.ts';
import { withVersion } from './versions.ts';

const COMMON = ['name', 'signal', 'timeoutMs'];

/** `timeoutMs` bounds each wait for the cluster, not the whole call. */
export interface DatasetOptions extends CallOptions {
  /** Needed only where there are several. */
  readonly name?: string;
}

export interface PublishOptions extends DatasetOptions, DropOptions {
  /** By default the newest. */
  readonly version?: number;
}

export interface RollbackOptions extends DatasetOptions {
  /** Where the earlier version is. By default the folder from which it was published. */
  readonly bucket?: BucketOptions;
}

/** Swaps a version into the cluster, whole or not at all. Its tables take no writes from then on. */
export async function publishDataset(
  grid: AnyGrid,
  bucket: BucketOptions,
  options: PublishOptions = {},
): Promise<Published> {
  checkOptionNames('publishDataset', options, [...COMMON, 'version', 'allowDrop']);
  const link = linkOf(grid);
  return withVersion(link, bucket, options, (version) => publishVersion(link, version, options));
}

/** Swaps back the version that the cluster served before the present one. */
export async function rollbackDataset(grid: AnyGrid, options: RollbackOptions = {}): Promise<Published> {
  checkOptionNames('rollbackDataset', options, [...COMMON, 'bucket']);
  const link = linkOf(grid);
  const { bucket, signal } = options;
  return rollBack(
    link,
    options.name,
    (name, { location, version }, use) => withVersion(link, bucket ?? location, { name, version, signal }, use),
    options,
  );
}

/** Makes a dataset's tables live again, with the rows that they have. Resolves to what was published. */
export async function unpublishDataset(grid: AnyGrid, options: DatasetOptions = {}): Promise<Publication> {
  checkOptionNames('unpublishDataset', options, COMMON);
  return unpublish(linkOf(grid), options.name, options);
}
