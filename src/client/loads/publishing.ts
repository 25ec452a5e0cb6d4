import { GridError, messageOf } from '../../base/errors.ts';
import { describeValue } from '../../schema/value-error.ts';
import { KeyFailure } from '../../wire/key-failure.ts';
import {
  LOAD,
  PRIMARY,
  type Publication,
  type PublishedRecord,
  type PublishedVersion,
  type Publishing,
  type SegmentRef,
} from '../../wire/loads.ts';
import type { CallOptions } from '../cluster-link.ts';
import { describeRow, hasCode } from '../link/call-error.ts';
import type { Link } from '../link/link.ts';
import { fitCluster } from './fitting.ts';
import { type Loaded, type LoadPlan, LoadRun } from './load-run.ts';
import type { SegmentSet } from './load-segments.ts';

const MOST_EARLIER = 32;
const NOTHING_LOADED: Loaded = { changedRows: 0, sentSegments: 0, sentBytes: 0, fetchedBytes: 0 };

/** One version of a dataset, ready to be read. */
export interface Version extends SegmentSet<SegmentRef>, PublishedVersion {
  readonly name: string;
}

export interface DropOptions extends CallOptions {
  /** Also lose rows that the version does not replace in kind: live ones in its tables, or tables that it lacks. */
  readonly allowDrop?: boolean;
}

export interface Published extends Loaded {
  readonly name: string;
  readonly version: number;
  /** The version that was served before. */
  readonly previous: number | undefined;
}

type Present = PublishedRecord & { readonly publication: Publication };

export async function publishVersion(link: Link, version: Version, options: DropOptions): Promise<Published> {
  const { name } = version;
  await fitCluster(link, version, `version ${version.version} of ${name}`, link.budget(options));
  const present = (await presentRecords(link, options)).find(({ publication }) => publication.name === name);
  if (present === undefined) return swap(link, version, undefined, [], options);
  const { version: number, build, location, tables, earlier } = present.publication;
  if (build === version.build) return { name, version: number, previous: number, ...NOTHING_LOADED };
  const lacking = tables.filter((table) => !version.tables.includes(table));
  if (lacking.length > 0 && !options.allowDrop) {
    const cause = `version ${version.version} of ${name} lacks ${lacking.join(', ')}, which version ${number} fills`;
    throw new GridError('PRECONDITION_FAILED', `${cause}; to lose those rows, publish with --allow-drop`);
  }
  return swap(link, version, present, [{ version: number, build, location }, ...earlier], options);
}

/** Returns to the version before the present one. Repeated, it goes further back. */
export async function rollBack(
  link: Link,
  name: string | undefined,
  lend: (name: string, wanted: PublishedVersion, use: (version: Version) => Promise<Published>) => Promise<Published>,
  options: CallOptions,
): Promise<Published> {
  const present = await chooseRecord(link, name, options);
  const { publication } = present;
  const [wanted, ...earlier] = publication.earlier;
  if (wanted === undefined) {
    const cause = `the cluster knows of no version of ${publication.name} that it served before ${publication.version}`;
    throw new GridError('NOT_FOUND', `${cause}; to choose one, give publish its number`);
  }
  const subject = `version ${wanted.version} of ${publication.name}`;
  return lend(publication.name, wanted, async (version) => {
    if (version.build !== wanted.build)
      throw new GridError('PRECONDITION_FAILED', `${subject} in ${version.location} is not the one that was published`);
    await fitCluster(link, version, subject, link.budget(options));
    return swap(link, version, present, earlier, { ...options, allowDrop: false });
  });
}

/** Makes a dataset's tables live, with the rows that they have. Resolves to what was published. */
export async function unpublish(link: Link, name: string | undefined, options: CallOptions): Promise<Publication> {
  const { load, publication } = await chooseRecord(link, name, options);
  const publishing = { dataset: publication.name, after: load, tables: [], replacesLive: false, publication: null };
  const nothing = { tables: [], segments: [], read: () => Promise.resolve(new Uint8Array()) };
  await runLoad(link, nothing, publishing, options);
  return publication;
}

async function swap(
  link: Link,
  version: Version,
  present: Present | undefined,
  earlier: readonly PublishedVersion[],
  options: DropOptions,
): Promise<Published> {
  const { name, version: number, build, location } = version;
  const publication: Publication = {
    name,
    version: number,
    build,
    location,
    tables: link.tables.flatMap((table) => (!table.origin && version.tables.includes(table.name) ? table.name : [])),
    publishedAt: Math.floor(link.host.clock.now()),
    earlier: earlier.slice(0, MOST_EARLIER),
  };
  const replacesLive = options.allowDrop === true;
  const publishing = { dataset: name, after: present?.load ?? null, tables: version.tables, replacesLive, publication };
  const tables = [...new Set([...version.tables, ...(present?.tables ?? [])])];
  try {
    const loaded = await runLoad(link, { ...version, tables }, publishing, options, () =>
      fitCluster(link, version, 'it', link.budget(options)),
    );
    return { name, version: number, previous: present?.publication.version, ...loaded };
  } catch (error) {
    if (!(error instanceof GridError)) throw error;
    const outcome = hasCode(error, 'OUTCOME_UNKNOWN')
      ? 'is served whole or not at all; see the status'
      : 'was not published';
    const cause = orphaning(link, error, tables) ?? messageOf(error);
    throw new GridError(error.code, `version ${number} of ${name} ${outcome}: ${cause}`, { cause: error });
  }
}

function runLoad(
  link: Link,
  set: Pick<SegmentSet<SegmentRef>, 'tables' | 'segments' | 'series' | 'read'>,
  publishing: Publishing,
  options: CallOptions,
  checkFit?: () => Promise<void>,
): Promise<Loaded> {
  const { tables, segments, series = null } = set;
  const plan: LoadPlan<SegmentRef> = {
    segments,
    read: (segment, obstacle) => set.read(segment, obstacle),
    orderFor: (partition) => ({
      tables,
      series,
      publishing: partition === PRIMARY ? publishing : { ...publishing, publication: null },
    }),
    ...(checkFit && { checkFit }),
    async beforeRetry() {
      const now = (await presentRecords(link, options)).find((each) => each.publication.name === publishing.dataset);
      if ((now?.load ?? null) === publishing.after) return;
      const change = now === undefined ? 'unpublished it' : `published version ${now.publication.version}`;
      throw new GridError('CONFLICT', `someone else ${change} meanwhile`);
    },
  };
  return new LoadRun(link, plan, options).run();
}

function orphaning(link: Link, error: GridError, loaded: readonly string[]): string | undefined {
  if (!(error instanceof KeyFailure) || error.code !== 'STILL_REFERENCED') return undefined;
  const table = link.tables[error.table];
  const live = new Set(table.referrers.map(({ from }) => from.name).filter((name) => !loaded.includes(name)));
  if (live.size === 0) return undefined;
  return `it lacks ${describeRow(table, error.key)}, which a live row of ${[...live].join(' or ')} refers to`;
}

async function presentRecords(link: Link, options: CallOptions): Promise<Present[]> {
  return link.load(PRIMARY, [LOAD.records], link.budget(options));
}

async function chooseRecord(link: Link, name: string | undefined, options: CallOptions): Promise<Present> {
  const records = await presentRecords(link, options);
  const names = records.map(({ publication }) => publication.name);
  if (name === undefined && names.length > 1)
    throw new GridError('INVALID_QUERY', `the cluster serves the datasets ${names.join(', ')}; say which by its name`);
  const chosen = records[name === undefined ? 0 : names.indexOf(name)];
  if (chosen !== undefined) return chosen;
  const others = names.length === 0 ? '' : ` named ${describeValue(name)}, only ${names.join(', ')}`;
  throw new GridError('NOT_FOUND', `the cluster serves no dataset${others}`);
}
