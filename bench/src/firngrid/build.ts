import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type * as Firngrid from 'firngrid';
import { userPath } from '../options.ts';

const folder = userPath(process.env.FIRNGRID_BUILD ?? join(import.meta.dirname, '../../../dist'));

export const CLI_PATH: string = join(folder, 'src/cli/main.js');
export const firngrid: typeof Firngrid = await import(pathToFileURL(join(folder, 'src/index.js')).href);
