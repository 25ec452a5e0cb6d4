import { GridError } from '../../src/base/errors.ts';
import type { Dice } from '../world/dice.ts';
import { ANALYTICS } from './analytics/analytics.ts';
import { BACKUPS } from './backups/backups.ts';
import { CODE } from './code/code.ts';
import { DATASETS } from './datasets/datasets.ts';
import { DISKS } from './disks/disks.ts';
import type { Feature } from './feature.ts';
import { FOLLOW } from './follow/follow.ts';
import { LIVE } from './live/live.ts';
import { MEMORY } from './memory/memory.ts';
import { MIGRATIONS } from './migrations/migrations.ts';
import { SQL } from './sql/accounts.ts';
import { TOKENS } from './tokens.ts';
import { TRANSACTION_FEATURES } from './transactions/features.ts';

export const FEATURES: readonly Feature[] = [
  ...TRANSACTION_FEATURES,
  DISKS,
  BACKUPS,
  DATASETS,
  FOLLOW,
  LIVE,
  ANALYTICS,
  MEMORY,
  CODE,
  SQL,
  MIGRATIONS,
  TOKENS,
];

/** Stands for no feature in a list of names. */
export const PLAIN = 'plain';

/** The features with these names, or else a drawn few. */
export function chooseFeatures(dice: Dice, names: readonly string[] | undefined): Feature[] {
  if (names === undefined) return FEATURES.filter(({ share }) => dice.chance(share));
  return FEATURES.filter(({ name }) => names.includes(name));
}

export function checkFeatureNames(names: readonly string[]): void {
  const known = [PLAIN, ...FEATURES.map(({ name }) => name)];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new GridError('INVALID_QUERY', `The simulator has no feature "${unknown}". It has ${known.join(', ')}.`);
  }
}
