import { extname, join } from 'node:path';

export const isBuilt: boolean = extname(import.meta.filename) === '.js';

/** The file of one of the package's own processes. The bundle keeps this code one folder below `src`, as it is here. */
export function programPath(program: 'cli/main' | 'cli/sweeper' | 'transfer/check/worker'): string {
  return join(import.meta.dirname, '..', program + extname(import.meta.filename));
}
