import { basename, resolve } from 'node:path';
import { hasCode } from '../client/link/call-error.ts';
import { Series } from '../persistence/objects/series.ts';
import { type BucketOptions, openBucket } from '../platform/buckets.ts';

/** A bucket's address, with no endpoint or key. */
export function addressOf(bucket: BucketOptions): string {
  return typeof bucket === 'string' ? resolve(bucket) : bucket.url;
}

/** The dataset of that name; else the bucket's only one; else a new one, named after the bucket. */
export async function datasetToBuild(
  options: BucketOptions,
  name: string | undefined,
  signal: AbortSignal | undefined,
): Promise<Series> {
  const bucket = await openBucket(options, signal);
  try {
    return await Series.choose(bucket, ['dataset'], name);
  } catch (error) {
    if (!hasCode(error, 'NOT_FOUND')) throw error;
    return new Series(bucket, 'dataset', name ?? nameAfter(addressOf(options)));
  }
}

function nameAfter(address: string): string {
  const words =
    basename(address)
      .toLowerCase()
      .match(/[a-z0-9_]+/g) ?? [];
  return (
    words
      .join('-')
      .replace(/^[_-]+/, '')
      .slice(0, 64) || 'dataset'
  );
}
