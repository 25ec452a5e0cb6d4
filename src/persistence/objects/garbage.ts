import type { ListedObject } from '../../base/bucket.ts';
import { mapParallel } from '../../base/parallel.ts';
import { decodeManifest, type Manifest } from './manifest.ts';
import { keptOf, type Numbered, type Series, TRANSFERS } from './series.ts';

/** A draft that began this long before the newest version was stored is taken for dead, and can no longer commit. */
export const DRAFT_LAPSE_MS = 24 * 3_600_000;

/** Whatever follows is the ending of an upload that was cut short. */
const SEGMENT_NAME = /^[0-9a-f]{64}-([0-9a-f]{24})/;
const MARKER_NAME = /^[0-9a-f]{24}$/;

/**
 * Removes the segments that no version and no open draft needs, and says whether that was all the garbage. It
 * takes no lock, and may be stopped anywhere for any time. If the series changes under it, it removes nothing.
 *
 * The order of its steps is what makes it safe. An object in the first listing was uploaded by a draft that was open
 * by then. Any draft whose marker is not seen has either committed before the last listing, or begins later, and then
 * reuses only what a version in that listing holds.
 */
export async function collectGarbage(series: Series): Promise<boolean> {
  const { bucket, segmentsFolder, draftsFolder } = series;
  const objects = await bucket.keys(segmentsFolder);
  const numbers = await series.numbers();
  const versions = keptOf(numbers);
  const markers = await bucket.list(draftsFolder);
  if ((await series.versions()).join() !== versions.join()) return false;

  const needed = new Set<string>();
  const need = ({ segments }: Manifest): void => segments.forEach((segment) => needed.add(series.segmentKey(segment)));
  for (const version of versions) {
    const manifest = await series.find(version);
    if (manifest === undefined) return false;
    need(manifest);
  }
  // A lapsed draft may take the number of a removed version, so what was just read may not be a later draft's base.
  const seen = new Set(markers.map(({ key }) => key));
  if ((await bucket.keys(draftsFolder)).some((key) => !seen.has(key))) return false;
  if ((await series.versions()).at(-1) !== versions.at(-1)) return false;

  const idOf = ({ key }: ListedObject): string => key.slice(draftsFolder.length);
  const drafts = markers.filter((marker) => MARKER_NAME.test(idOf(marker)));
  const lapsedBefore = lapseOf(drafts.length === 0 ? numbers : await series.numbers());
  for (const { key, storedAt } of drafts) {
    const base = await bucket.get(key);
    if (base === undefined) return false;
    if (base.length > 0) need(decodeManifest(key, base));
    // It may be committing just now, so its segments wait for a later call.
    if (storedAt < lapsedBefore) await bucket.remove(key);
  }

  const openDrafts = new Set(drafts.map(idOf));
  const garbage = objects.filter((key) => {
    const draft = SEGMENT_NAME.exec(key.slice(segmentsFolder.length))?.[1];
    return draft !== undefined && !openDrafts.has(draft) && !needed.has(key);
  });
  // Only a draft that began before a version was removed can be after its number.
  const spent = numbers.filter(({ isRemoved, storedAt }) => isRemoved && storedAt < lapsedBefore);
  garbage.push(...spent.map(({ version }) => series.manifestKey(version)));
  await mapParallel(garbage, TRANSFERS, (key) => bucket.remove(key));
  return drafts.length === 0;
}

function lapseOf(numbers: readonly Numbered[]): number {
  const kept = numbers.filter(({ isRemoved }) => !isRemoved);
  return kept.reduce((latest, { storedAt }) => Math.max(latest, storedAt), -Infinity) - DRAFT_LAPSE_MS;
}
