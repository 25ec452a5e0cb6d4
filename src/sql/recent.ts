/** A cache by text that forgets its oldest entries once they are too many, or their texts too long. */
export class Recent<T> {
  private readonly entries: Map<string, T> = new Map();
  private readonly mostEntries: number;
  private readonly mostLength: number;
  private length: number = 0;

  constructor(mostEntries: number, mostLength: number = Infinity) {
    this.mostEntries = mostEntries;
    this.mostLength = mostLength;
  }

  get(text: string): T | undefined {
    return this.entries.get(text);
  }

  keep(text: string, value: T): T {
    if (text.length > this.mostLength) return value;
    this.entries.set(text, value);
    this.length += text.length;
    for (const oldest of this.entries.keys()) {
      if (this.entries.size <= this.mostEntries && this.length <= this.mostLength) break;
      this.entries.delete(oldest);
      this.length -= oldest.length;
    }
    return value;
  }
}
