import { readFile, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';

export const HISTORY_LINES = 1000;

/** The shell's earlier lines, newest first, in a file that only its user can read. */
export class History {
  private readonly path: string = join(homedir(), '.firngrid_history');
  private saving: Promise<void> = Promise.resolve();

  /** A home folder that cannot be used only means no history. */
  async load(): Promise<string[]> {
    const text = await readFile(this.path, 'utf8').catch(() => '');
    return text.split('\n').filter((line) => line !== '');
  }

  save(lines: readonly string[]): void {
    const text = lines.join('\n');
    this.saving = this.saving.then(() => writeFile(this.path, text, { mode: 0o600 })).catch(() => undefined);
  }
}
