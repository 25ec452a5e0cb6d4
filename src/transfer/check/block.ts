import type { Cell, Cells } from '../../schema/cell.ts';
import { decode, encode } from '../../wire/codec.ts';
import { blankRow } from '../table-file.ts';

// A block is some rows of one length, as 32-bit words: for each row the step from the origin before, then its cells.
// Most cells are small integers, and cost a store and a load. The four lowest words stand for the rest.
const NULL = -(2 ** 31);
/** The next two words are a float. */
const FLOAT = NULL + 1;
/** The next word is a length, of the next part of the block's text. One long string is far cheaper to code than many. */
const TEXT = NULL + 2;
/** The next of the other cells. Those and the text follow the words, as msgpack. */
const OTHER = NULL + 3;

const WORD = Int32Array.BYTES_PER_ELEMENT;
const MOST_WORDS_A_CELL = 3;
const FIRST_WORDS = 16;
const SPARE_FACTOR = 8;
/** What a cell that is no number costs in memory, besides its length. */
const OTHER_BYTES = 32;

const float = new Float64Array(1);
const halves = new Int32Array(float.buffer);

export type Visitor = (row: Cells, origin: number) => void;

export interface BlockShape {
  readonly rows: number;
  readonly width: number;
  readonly wordBytes: number;
}

export class BlockWriter implements BlockShape {
  readonly width: number;
  rows: number = 0;
  private readonly texts: string[] = [];
  private readonly others: Cell[] = [];
  private words: Int32Array = new Int32Array(FIRST_WORDS);
  private length: number = 0;
  private origin: number = 0;

  constructor(width: number) {
    this.width = width;
  }

  get wordBytes(): number {
    return this.length * WORD;
  }

  /** Returns about how many bytes the row takes. */
  add(row: Cells, origin: number): number {
    const { width, length: before } = this;
    if (before + MOST_WORDS_A_CELL * (width + 1) > this.words.length) this.grow();
    const { words } = this;
    let length = putNumber(words, before, origin - this.origin);
    let held = 0;
    for (let at = 0; at < width; at++) {
      const cell = row[at];
      if (typeof cell === 'number') length = putNumber(words, length, cell);
      else if (cell === null) words[length++] = NULL;
      else if (typeof cell === 'string') {
        words[length++] = TEXT;
        words[length++] = cell.length;
        this.texts.push(cell);
        held += OTHER_BYTES + cell.length;
      } else {
        words[length++] = OTHER;
        this.others.push(cell);
        held += OTHER_BYTES + (typeof cell === 'bigint' ? 0 : cell.length);
      }
    }
    this.length = length;
    this.origin = origin;
    this.rows++;
    return (length - before) * WORD + held;
  }

  parts(): Uint8Array[] {
    const words = new Uint8Array(this.words.buffer, 0, this.wordBytes);
    const { texts, others } = this;
    return texts.length + others.length === 0 ? [words] : [words, encode([texts.join(''), others])];
  }

  /** Empties it, and tells whether it was full enough to be worth filling again. */
  clear(): boolean {
    const wasFilled = SPARE_FACTOR * this.length >= this.words.length;
    this.rows = this.length = this.origin = this.texts.length = this.others.length = 0;
    return wasFilled;
  }

  private grow(): void {
    const words = new Int32Array(4 * this.words.length + 64 * (this.width + 1));
    words.set(this.words);
    this.words = words;
  }
}

/** `bytes` begin at a whole word of their buffer. The row that `visit` gets is overwritten by the next. */
export function visitBlock(bytes: Uint8Array, { width, wordBytes }: BlockShape, visit: Visitor): void {
  const words = new Int32Array(bytes.buffer, bytes.byteOffset, wordBytes / WORD);
  const [text, others] = wordBytes === bytes.length ? ['', []] : (decode(bytes, wordBytes) as [string, Cells]);
  const row = blankRow(width);
  for (let next = 0, other = 0, character = 0, origin = 0; next < words.length;) {
    const step = words[next++];
    origin += step === FLOAT ? floatBefore(words, (next += 2)) : step;
    for (let at = 0; at < width; at++) {
      const word = words[next++];
      if (word > OTHER) row[at] = word;
      else if (word === FLOAT) row[at] = floatBefore(words, (next += 2));
      else if (word === TEXT) row[at] = text.slice(character, (character += words[next++]));
      else row[at] = word === NULL ? null : others[other++];
    }
    visit(row, origin);
  }
}

/** Returns where it ends. */
function putNumber(words: Int32Array, at: number, value: number): number {
  if ((value | 0) === value && value > OTHER) {
    words[at] = value;
    return at + 1;
  }
  float[0] = value;
  words[at] = FLOAT;
  words[at + 1] = halves[0];
  words[at + 2] = halves[1];
  return at + MOST_WORDS_A_CELL;
}

function floatBefore(words: Int32Array, end: number): number {
  halves[0] = words[end - 2];
  halves[1] = words[end - 1];
  return float[0];
}
