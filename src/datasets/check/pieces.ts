import { createReadStream } from 'node:fs';
import type { Stretch } from '../../transfer/csv-records.ts';
import { fileError } from '../../transfer/file-error.ts';
import type { GridError } from '../../base/errors.ts';
import { counted } from '../../base/format.ts';
import { LINES_A_PIECE, type Piece, type Problem } from './job.ts';

/** A smaller stretch is not worth a process. It is also well past where a header may stand. */
export const LEAST_STRETCH_BYTES = 2 * 1024 * 1024;
const [LINE_FEED, RETURN] = [0x0a, 0x0d];
/** A byte order mark begins with it, and a decoder would drop one at the start of a stretch. */
const MARK_START = 0xef;

/** Cuts a file at line feeds. A cut inside quotes makes the stretch before it fail, so it cannot go unnoticed. */
export async function stretchesOf(path: string, bytes: number, most: number): Promise<Stretch[]> {
  const count = Math.min(most, Math.floor(bytes / LEAST_STRETCH_BYTES));
  const starts = [0];
  for (let cut = 1; cut < count; cut++) {
    const start = await nextLineStart(path, Math.max(starts.at(-1)!, Math.floor((bytes * cut) / count)));
    if (start === undefined) break;
    starts.push(start);
  }
  return starts.map((start, at) => ({ start, end: (starts[at + 1] ?? Infinity) - 1 }));
}

async function nextLineStart(path: string, from: number): Promise<number | undefined> {
  let offset = from;
  for await (const chunk of createReadStream(path, { start: from }) as AsyncIterable<Buffer>) {
    for (let at = chunk.indexOf(LINE_FEED); at >= 0; at = chunk.indexOf(LINE_FEED, at + 1)) {
      if (at + 1 < chunk.length && chunk[at + 1] !== MARK_START) return offset + at + 1;
    }
    offset += chunk.length;
  }
  return undefined;
}

/** Names the file and line of the first problem, and counts the others. */
export async function problemError(pieces: readonly Piece[], first: Problem, count: number): Promise<GridError> {
  const place = await placeOf(pieces, first.origin);
  let { cause } = first;
  if (first.rival === 0) cause += ' in the earlier version';
  else if (first.rival !== undefined) {
    const { path, line } = await placeOf(pieces, first.rival);
    cause += ` on line ${line}${path === place.path ? '' : ` of ${path}`}`;
  }
  return fileError(place, count > 1 ? `${cause} (and ${counted(count - 1, 'more problem')})` : cause, first.code);
}

/** A stretch counts its own lines, so those before it are counted only when someone needs to know. */
async function placeOf(pieces: readonly Piece[], origin: number): Promise<{ path: string; line: number }> {
  const { path, stretch } = pieces.find(({ number }) => number === Math.floor(origin / LINES_A_PIECE))!;
  let line = origin % LINES_A_PIECE;
  if (stretch === undefined || stretch.start === 0) return { path, line };
  let previous = 0;
  for await (const chunk of createReadStream(path, { end: stretch.start - 1 }) as AsyncIterable<Buffer>) {
    for (const byte of chunk) {
      if (byte === RETURN || (byte === LINE_FEED && previous !== RETURN)) line++;
      previous = byte;
    }
  }
  return { path, line };
}
