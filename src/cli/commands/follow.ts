import { counted, formatBytes } from '../../base/format.ts';
import {
  follow,
  followReport,
  type FollowReport,
  type FollowStatus,
  stopFollowing,
} from '../../transfer/follow/index.ts';
import { interruptible } from '../interruptible.ts';
import { VARIABLE_PREFIX } from '../options.ts';
import { type ClientOptions, linkOptions } from '../session.ts';
import { print, printError, printJson } from '../terminal.ts';

const REPORT_MS = 5000;

interface FollowFlags extends ClientOptions {
  readonly tables?: readonly string[];
  readonly facts?: readonly string[];
  readonly slot?: string;
  readonly recopy?: boolean;
  readonly status?: boolean;
  readonly stop?: boolean;
  readonly force?: boolean;
  readonly json?: boolean;
}

export async function runFollow(given: string | undefined, flags: FollowFlags): Promise<void> {
  const { url, tables, facts, slot, recopy, force, json } = flags;
  const source = given ?? process.env[`${VARIABLE_PREFIX}SOURCE`];
  if (source === undefined) throw new Error('name the database: firngrid follow postgres://USER@HOST/DATABASE');
  if (force && !flags.stop) throw new Error('--force needs --stop');
  const options = { ...(await linkOptions(flags)), slot, onNote: (note: string): void => printError(`note: ${note}`) };
  if (flags.status) {
    const report = await followReport(source, url, options);
    return json ? printJson(report) : print(describeReport(report));
  }
  if (flags.stop) {
    await stopFollowing(source, url, { ...options, force });
    return print('no longer following: the tables are writable, and the slot is dropped');
  }
  const follower = await follow(source, url, { ...options, tables, facts, recopy });
  let shown = '';
  const show = (opening: string = ''): void => {
    const line = json ? JSON.stringify(follower.status) : describeStatus(follower.status);
    if (line !== shown) print(json ? line : opening + line);
    shown = line;
  };
  const timer = setInterval(show, REPORT_MS);
  const announce = async (): Promise<void> => {
    await follower.ready();
    shown = '';
    show('ready: ');
  };
  // Whatever keeps it from being ready ends `done` too.
  announce().catch(() => {});
  await interruptible((signal) => {
    signal.addEventListener('abort', () => void follower.close());
    return follower.done;
  }).finally(() => clearInterval(timer));
}

function describeStatus({ phase, position, lagBytes, lagMs, copiedRows, changes }: FollowStatus): string {
  const work = `${counted(copiedRows, 'row')} copied, ${counted(changes, 'change')} applied`;
  if (position === null) return `${phase}; ${work}`;
  return `${phase} at ${position}, lag ${(lagMs! / 1000).toFixed(1)} s and ${formatBytes(lagBytes!)}; ${work}`;
}

function describeReport({ slot, tables, isActive, position, lagBytes }: FollowReport): string {
  const progress = position === null ? 'the copy is not whole' : `at ${position}, lag ${formatBytes(lagBytes!)}`;
  const follower = isActive ? 'a follower is running' : 'no follower is running';
  return `${counted(tables.length, 'table')} through the slot ${slot}: ${progress}; ${follower}`;
}
