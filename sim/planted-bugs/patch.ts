import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Replaces the one place in `file` that reads as `find`, however its lines are broken or indented. */
export type Patch = readonly [file: string, find: string, replacement: string];

export interface Bug {
  readonly name: string;
  readonly patches: readonly Patch[];
}

export function bug(name: string, ...patches: Patch[]): Bug {
  return { name, patches };
}

/** The new text of each file that the bug changes, by its path under `root`. Throws if a patch no longer applies. */
export function patchedFiles(root: string, { name, patches }: Bug): Map<string, string> {
  const files = new Map<string, string>();
  for (const [file, find, replacement] of patches) {
    const pattern = new RegExp(find.replaceAll(/[$()*+.?[\\\]^{|}]/g, '\\$&').replaceAll(/\s+/g, '\\s+'));
    const parts = (files.get(file) ?? readFileSync(join(root, file), 'utf8')).split(pattern);
    if (parts.length !== 2) throw new Error(`"${name}" finds ${parts.length - 1} places in ${file} for: ${find}`);
    files.set(file, parts.join(replacement));
  }
  return files;
}
