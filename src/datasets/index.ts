export type { Published } from '../client/loads/publishing.ts';
export type { BucketOptions } from '../platform/buckets.ts';
export type { Publication } from '../wire/loads.ts';
export { buildDataset, type BuildOptions } from './build.ts';
export {
  type DatasetOptions,
  publishDataset,
  type PublishOptions,
  rollbackDataset,
  type RollbackOptions,
  unpublishDataset,
} from './publish.ts';
export { type DamagedVersion, type DatasetVersion, listDatasets } from './versions.ts';
