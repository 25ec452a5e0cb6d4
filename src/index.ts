export { type ErrorCode, GridError } from './base/errors.ts';
export type * from './client/api.ts';
export { connect, type ConnectOptions } from './embed/connect.ts';
export { openBackups, type OpenBackupsOptions } from './embed/open-backups.ts';
export { type Dataset, openDataset, type OpenDatasetOptions } from './embed/open-dataset.ts';
export type { BucketOptions, S3Options } from './platform/buckets.ts';
export { openGrid, type OpenGridOptions } from './embed/open-grid.ts';
export type { TlsOptions } from './platform/web-socket.ts';
export * from './schema/index.ts';
