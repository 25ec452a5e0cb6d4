import { crc32 } from 'node:zlib';
import type { Disk } from '../../base/disk.ts';
import { GridError } from '../../base/errors.ts';
import { LOG_VERSION } from './batch.ts';

const IDENTITY_FILE = 'identity';
export const SYNCED_FILE = 'synced';
const LOG_FILE = /^(\d{10})\.log$/;
const LINE = /^firngrid (\d+) ([0-9a-f]{8}) (.*)\n$/;
const SERIAL_DIGITS = 16;

/** Whose data a folder holds. It never changes. */
export interface Identity {
  readonly node: string;
  readonly cluster: string;
  /** A random 32-bit number that opens each of the folder's batches. */
  readonly salt: number;
}

/** Something that was synced cannot be read back. */
export class Damage extends GridError {
  constructor(disk: Disk, file: string, problem: string) {
    super('UNAVAILABLE', `the data folder ${disk.location} is damaged: ${file} ${problem}`);
  }
}

export function logFileName(number: number): string {
  return `${String(number).padStart(10, '0')}.log`;
}

/** In rising order. */
export async function logFileNumbers(disk: Disk): Promise<number[]> {
  const numbers = (await disk.list()).flatMap((name) => LOG_FILE.exec(name)?.[1] ?? []).map(Number);
  return numbers.sort((left, right) => left - right);
}

/** Undefined for a folder that no node has used. */
export async function readIdentity(disk: Disk): Promise<Identity | undefined> {
  const bytes = await disk.read(IDENTITY_FILE);
  if (bytes === undefined) {
    if ((await logFileNumbers(disk)).length > 0) throw new Damage(disk, IDENTITY_FILE, 'is missing');
    return undefined;
  }
  const line = parseLine(bytes);
  if (line === undefined) throw new Damage(disk, IDENTITY_FILE, 'fails its checksum');
  if (line.version !== LOG_VERSION) {
    const cause = `has format ${line.version}, and this release of firngrid reads only format ${LOG_VERSION}`;
    throw new GridError('SCHEMA_MISMATCH', `the data folder ${disk.location} ${cause}`);
  }
  return JSON.parse(line.text) as Identity;
}

export function writeIdentity(disk: Disk, identity: Identity): Promise<void> {
  return disk.write(IDENTITY_FILE, lineOf(JSON.stringify(identity)));
}

/** The log has been synced at least as far as this batch. Undefined if the file does not say. */
export async function readSynced(disk: Disk): Promise<number | undefined> {
  const line = parseLine((await disk.read(SYNCED_FILE)) ?? new Uint8Array(0));
  return line === undefined ? undefined : Number(line.text);
}

/** Always of one length, and within one sector, so that it can be overwritten in place. */
export function syncedLine(serial: number): Uint8Array {
  return lineOf(String(serial).padStart(SERIAL_DIGITS, '0'));
}

/** It covers the version, or damage there would pass for a later release's folder. */
function checksumOf(version: number | string, text: string): string {
  return crc32(`${version} ${text}`).toString(16).padStart(8, '0');
}

function lineOf(text: string): Uint8Array {
  return Buffer.from(`firngrid ${LOG_VERSION} ${checksumOf(LOG_VERSION, text)} ${text}\n`);
}

function parseLine(bytes: Uint8Array): { readonly version: number; readonly text: string } | undefined {
  const [, version, checksum, text] = LINE.exec(Buffer.from(bytes).toString()) ?? [];
  return text !== undefined && checksumOf(version, text) === checksum ? { version: Number(version), text } : undefined;
}
