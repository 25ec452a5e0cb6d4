import { PLAIN } from '../features/features.ts';
import { TOKEN_BUGS } from './access.ts';
import { ANALYTICS_BUGS, ANALYTICS_LOAD_BUGS } from './analytics.ts';
import { BACKUP_BUGS } from './backups.ts';
import { CODE_BUGS } from './code.ts';
import { DATASET_BUGS } from './datasets.ts';
import { DISK_BUGS } from './disks.ts';
import { FOLLOW_BUGS } from './follow.ts';
import { LIVE_BUGS } from './live.ts';
import { MEMORY_BUGS } from './memory.ts';
import { MIGRATION_BUGS } from './migrations.ts';
import type { Bug } from './patch.ts';
import { PLAIN_BUGS } from './plain.ts';
import { SQL_BUGS } from './sql.ts';
import { TRANSACTION_BUGS } from './transactions.ts';

/** By the features, separated by commas, that the seeds which hunt them run. */
const BUGS_BY_FEATURES: Readonly<Record<string, readonly Bug[]>> = {
  [PLAIN]: PLAIN_BUGS,
  ...TRANSACTION_BUGS,
  disks: DISK_BUGS,
  backups: BACKUP_BUGS,
  datasets: DATASET_BUGS,
  follow: FOLLOW_BUGS,
  live: LIVE_BUGS,
  analytics: ANALYTICS_BUGS,
  'analytics,datasets': ANALYTICS_LOAD_BUGS,
  memory: MEMORY_BUGS,
  code: CODE_BUGS,
  sql: SQL_BUGS,
  migrations: MIGRATION_BUGS,
  tokens: TOKEN_BUGS,
};

export interface HuntedBug extends Bug {
  readonly features: readonly string[];
}

export const BUGS: readonly HuntedBug[] = Object.entries(BUGS_BY_FEATURES).flatMap(([features, bugs]) =>
  bugs.map((bug) => ({ ...bug, features: features.split(',') })),
);
