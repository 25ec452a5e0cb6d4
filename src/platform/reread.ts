import { readFile } from 'node:fs/promises';
import { messageOf } from '../base/errors.ts';
import { invalidOption } from '../base/options.ts';
import { describeFailure } from './system-error.ts';

/** Polled, since a watch misses the swap of a symbolic link, which is how Kubernetes and certbot renew files. */
const POLL_MS = 1000;

export type Log = (level: 'info' | 'warn', message: string) => void;

export interface FileSource<Value> {
  /** What messages call it. They never show the files' text. */
  readonly name: string;
  readonly paths: readonly string[];
  /** Throws if the texts, one for each path, are of no use. */
  parse(texts: readonly string[]): Value;
}

/** A value made of files, which follows them as they are replaced. While they are of no use it stays as it was. */
export class Reread<Value> {
  current: Value;
  private readonly source: FileSource<Value>;
  private readonly log: Log | undefined;
  private readonly listeners: ((value: Value) => void)[] = [];
  private readonly timer: NodeJS.Timeout;
  private texts: readonly string[];
  private complaint: string | undefined = undefined;
  private reading: Promise<void> | undefined = undefined;

  private constructor(source: FileSource<Value>, texts: readonly string[], log: Log | undefined) {
    this.source = source;
    this.texts = texts;
    this.log = log;
    this.current = source.parse(texts);
    this.timer = setInterval(() => void this.refresh(), POLL_MS).unref();
  }

  static async open<Value>(source: FileSource<Value>, log?: Log): Promise<Reread<Value>> {
    try {
      return new Reread(source, await textsOf(source), log);
    } catch (error) {
      throw invalidOption(`cannot use ${source.name}: ${messageOf(error)}`);
    }
  }

  onChange(listener: (value: Value) => void): void {
    this.listeners.push(listener);
  }

  /** Reads the files now. Never rejects. */
  refresh(): Promise<void> {
    return (this.reading ??= this.read().finally(() => (this.reading = undefined)));
  }

  close(): void {
    clearInterval(this.timer);
  }

  private async read(): Promise<void> {
    const { source } = this;
    try {
      const texts = await textsOf(source);
      if (texts.some((text, at) => text !== this.texts[at])) {
        this.current = source.parse(texts);
        this.texts = texts;
        for (const listener of this.listeners) listener(this.current);
        this.log?.('info', `took up a change of ${source.name}`);
      }
      this.complaint = undefined;
    } catch (error) {
      const complaint = `cannot use ${source.name} as it is now, and keeps the earlier one: ${messageOf(error)}`;
      if (complaint !== this.complaint) this.log?.('warn', complaint);
      this.complaint = complaint;
    }
  }
}

function textsOf({ paths }: FileSource<unknown>): Promise<string[]> {
  const read = (path: string): Promise<string> =>
    readFile(path, 'utf8').catch((error: unknown) => Promise.reject(new Error(describeFailure(error))));
  return Promise.all(paths.map(read));
}
