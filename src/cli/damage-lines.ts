import type { DamagedBackup } from '../wire/archive.ts';

/** A line for each listed version whose manifest is damaged. */
export function damageLines(listed: readonly (DamagedBackup | { readonly version: number })[]): string[] {
  return listed.flatMap((each) => ('damage' in each ? `${each.name} ${each.version}: ${each.damage}` : []));
}
