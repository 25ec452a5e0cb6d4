import { once } from 'node:events';
import { constants } from 'node:fs';
import { open, readFile, readlink, stat, utimes } from 'node:fs/promises';
import { createServer } from 'node:net';
import { hostname } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Disk } from '../base/disk.ts';
import { GridError, messageOf } from '../base/errors.ts';
import { isOutOfRoom, makeFolder } from './durable-files.ts';
import { FolderDisk } from './folder-disk.ts';
import { invalidOption } from '../base/options.ts';
import { codeOf, unlessAbsent } from './system-error.ts';

const LOCK_FILE = 'lock';
const HOLDER = /^(\d+) (.*?) *\n$/;
const HOLDER_BYTES = 320;
/** `O_EXLOCK`, which Node does not name. */
const BSD_EXCLUSIVE_LOCK = 0x20;
const TOUCH_MS = 1000;
const SILENCE_MS = 5000;

type Release = () => Promise<void>;

export interface DataFolderLock {
  readonly disk: Disk;
  release(): Promise<void>;
}

export class FolderInUse extends GridError {
  constructor(folder: string, pid: string | undefined) {
    const holder = pid === undefined ? 'another process' : `process ${pid}`;
    super('UNAVAILABLE', `the data folder ${folder} is locked: it is in use by ${holder}`);
  }
}

/** Makes the folder if need be, and keeps every other user out until it is released or this process ends. */
export async function lockDataFolder(path: string): Promise<DataFolderLock> {
  const folder = checkedFolder(path);
  try {
    await makeFolder(folder);
    return { disk: new FolderDisk(folder), release: await lock(folder) };
  } catch (cause) {
    if (cause instanceof GridError) throw cause;
    throw invalidOption(`cannot use ${folder} as a data folder: ${messageOf(cause)}`);
  }
}

export function checkedFolder(path: unknown): string {
  if (typeof path !== 'string' || path === '') throw invalidOption('a data folder must be named by a path');
  return resolve(path);
}

/**
 * The system's lock goes with its process, but does not reach another container or host that shares the folder. For
 * those, the holder names itself in a file and keeps touching it.
 */
async function lock(folder: string): Promise<Release> {
  const path = join(folder, LOCK_FILE);
  const release = await systemLock(folder, path);
  try {
    const [, pid, realm] = HOLDER.exec((await unlessAbsent(readFile(path, 'utf8'))) ?? '') ?? [];
    const ownRealm = await realmOfLocks();
    if (release === undefined || (realm !== undefined && realm !== ownRealm && (await isBeingTouched(path))))
      throw new FolderInUse(folder, pid);
    await writeHolder(path, `${process.pid} ${ownRealm}`);
  } catch (error) {
    await release?.();
    throw error;
  }
  const touch = (time: Date): Promise<unknown> => Promise.allSettled([utimes(path, time, time)]);
  let touching: Promise<unknown> | undefined;
  const timer = setInterval(() => void (touching = touch(new Date())), TOUCH_MS).unref();
  return async (): Promise<void> => {
    clearInterval(timer);
    await touching;
    await touch(new Date(0));
    await release();
  };
}

/** Undefined if it is taken. Node has no `flock`, so on Linux and Windows the lock is a socket's name. */
async function systemLock(folder: string, path: string): Promise<Release | undefined> {
  try {
    if (process.platform === 'linux' || process.platform === 'win32') return await holdName(folder);
    const file = await open(path, constants.O_CREAT | constants.O_RDWR | constants.O_NONBLOCK | BSD_EXCLUSIVE_LOCK);
    return () => file.close();
  } catch (error) {
    if (codeOf(error) === 'EADDRINUSE' || codeOf(error) === 'EAGAIN') return undefined;
    throw error;
  }
}

async function holdName(folder: string): Promise<Release> {
  // While the folder is open, no other can be given its number.
  const opened = await open(folder, 'r');
  try {
    const { dev, ino } = await opened.stat({ bigint: true });
    const name = `${process.platform === 'win32' ? '\\\\.\\pipe\\' : '\0'}firngrid-${dev}-${ino}`;
    const server = createServer((socket) => socket.destroy()).unref();
    await once(server.listen({ path: name, exclusive: true }), 'listening');
    return async (): Promise<void> => {
      await once(server.close(), 'close');
      await opened.close();
    };
  } catch (error) {
    await opened.close();
    throw error;
  }
}

/** Equal for processes that see each other's system locks. */
async function realmOfLocks(): Promise<string> {
  return `${hostname()} ${(await unlessAbsent(readlink('/proc/self/ns/net'))) ?? ''}`.trim();
}

async function isBeingTouched(path: string): Promise<boolean> {
  const touchedAt = async (): Promise<number> => (await stat(path)).mtimeMs;
  const before = await touchedAt();
  if (before === 0) return false;
  for (let waited = 0; waited < SILENCE_MS; waited += TOUCH_MS) {
    await sleep(TOUCH_MS);
    const after = await touchedAt();
    if (after !== before) return after !== 0;
  }
  return false;
}

/** In place, since a node must be able to restart on a full disk. */
async function writeHolder(path: string, holder: string): Promise<void> {
  const file = await open(path, constants.O_CREAT | constants.O_WRONLY);
  try {
    await file.write(`${holder.padEnd(HOLDER_BYTES)}\n`, 0);
  } catch (error) {
    if (!isOutOfRoom(error)) throw error;
  } finally {
    await file.close();
  }
}
