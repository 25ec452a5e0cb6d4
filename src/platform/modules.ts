import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf } from '../base/errors.ts';
import { invalidOption } from '../base/options.ts';
import { type LoadedModule, type Routines, routinesOf } from '../node/code/routines.ts';
import { scriptWatchdog } from './watchdog.ts';

export interface ModuleOptions {
  /** The procedures and jobs that nodes run: what `import * as` gives, or a TypeScript or JavaScript file; or several. */
  readonly module?: string | object | readonly (string | object)[] | undefined;
}

export async function loadRoutines({ module }: ModuleOptions): Promise<Routines | undefined> {
  if (module === undefined) return undefined;
  const modules: LoadedModule[] = [];
  for (const each of [module].flat()) modules.push(typeof each === 'string' ? await loadFile(each) : { exports: each });
  return routinesOf(modules, scriptWatchdog());
}

async function loadFile(path: string): Promise<LoadedModule> {
  if (!/\.[cm]?[jt]s$/.test(path)) throw invalidOption(`${path}: a module must be a TypeScript or JavaScript file`);
  const unregisters = path.endsWith('ts') ? await compileTypeScript(resolve(path)) : [];
  try {
    const text = await readFile(path, 'utf8');
    const { default: main, ...named } = (await import(pathToFileURL(path).href)) as Record<string, unknown>;
    // Outside an ES module package, the file is CommonJS, whose exports are the default.
    return { exports: { ...(typeof main === 'object' && main), ...named }, file: { path, text } };
  } catch (error) {
    throw invalidOption(`${path}: ${messageOf(error)}`);
  } finally {
    for (const unregister of unregisters) await unregister();
  }
}

/** For both kinds of module. `tsImport` would load the whole package again for one that imports the node's copy. */
async function compileTypeScript(path: string): Promise<(() => unknown)[]> {
  const [esm, commonJs] = await Promise.all([import('tsx/esm/api'), import('tsx/cjs/api')]);
  return [esm.register({ tsconfig: tsconfigAbove(path) }), commonJs.register()];
}

/** The module's own settings, and not those of the folder in which the node was started. */
function tsconfigAbove(path: string): string | false {
  const folder = dirname(path);
  const file = join(folder, 'tsconfig.json');
  return existsSync(file) ? file : folder !== path && tsconfigAbove(folder);
}
