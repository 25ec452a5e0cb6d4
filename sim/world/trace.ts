const float = new Float64Array(1);
const floatWords = new Int32Array(float.buffer);

/** A running hash of all that happens in a run and, if someone listens, a line of text for each thing. */
export class Trace {
  /** Undefined when nobody listens, so that `trace.print?.(…)` does not even build its text. */
  readonly print: ((text: string) => void) | undefined;
  private low: number = 0x811c9dc5 | 0;
  private high: number = 0x1b873593;

  constructor(print?: (text: string) => void) {
    this.print = print;
  }

  get hash(): string {
    return [this.high, this.low].map((word) => (word >>> 0).toString(16).padStart(8, '0')).join('');
  }

  note(text: string): void {
    for (let at = 0; at < text.length; at++) this.mixWord(text.charCodeAt(at));
    this.print?.(text);
  }

  mixNumber(value: number): void {
    float[0] = value;
    this.mixWord(floatWords[0]);
    this.mixWord(floatWords[1]);
  }

  mixBytes(bytes: Uint8Array): void {
    let word = bytes.length;
    for (let at = 0; at < bytes.length; at++) word = Math.imul(word ^ bytes[at], 0x01000193);
    this.mixWord(word);
  }

  private mixWord(word: number): void {
    this.low = Math.imul(this.low ^ word, 0x01000193);
    this.high = Math.imul(this.high ^ this.low ^ (this.high >>> 15), 0x2c1b3c6d);
  }
}
