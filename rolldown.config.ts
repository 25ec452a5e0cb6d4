// Joins the modules into a few files, since Node takes longer to find and link hundreds than to run them. The entries
// keep the paths that `tsc` gives them, and share one copy of each module.
import { readdirSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { type ChunkingContext, defineConfig } from 'rolldown';
import manifest from './package.json' with { type: 'json' };

const ENTRIES = [
  'src/index',
  'src/browser/index',
  'src/datasets/index',
  'src/sql/index',
  'src/transfer/index',
  'src/transfer/follow/index',
  'sim/index',
  ...readdirSync(resolve(import.meta.dirname, 'schema')).map((file) => `schema/${basename(file, '.ts')}`),
  'src/cli/main',
  'src/cli/sweeper',
  'src/transfer/check/worker',
];

/** What should start fast. Modules share a file if the same of these import them, so none loads more than it uses. */
const STARTS = [
  'src/index',
  'src/browser/index',
  'src/platform/host',
  'src/sql/runner',
  'src/cli/main',
  'src/server/monitoring/monitor',
  'src/cli/commands/export',
  'src/cli/commands/import',
  'src/cli/commands/node',
  'src/cli/commands/sql',
  'src/transfer/check/worker',
];

const fileOf = (module: string): string => resolve(import.meta.dirname, `${module}.ts`);
const chunkNames = new Map<string, string>();
let imported: Set<string>[] | undefined;

function chunkOf(file: string, graph: ChunkingContext): string | undefined {
  imported ??= STARTS.map((start) => {
    const files = new Set([fileOf(start)]);
    for (const each of files) for (const next of graph.getModuleInfo(each)?.importedIds ?? []) files.add(next);
    return files;
  });
  const users = STARTS.filter((_, at) => imported![at].has(file)).join();
  if (users === '' || graph.getModuleInfo(file)!.isEntry) return undefined;
  if (!chunkNames.has(users)) chunkNames.set(users, `shared-${chunkNames.size}`);
  return chunkNames.get(users);
}

export default defineConfig({
  input: Object.fromEntries(ENTRIES.map((entry) => [entry, fileOf(entry)])),
  external: [/^node:/, ...Object.keys(manifest.dependencies).map((name) => new RegExp(`^${name}(?:/|$)`))],
  platform: 'neutral',
  preserveEntrySignatures: 'allow-extension',
  output: {
    dir: 'dist',
    chunkFileNames: 'src/chunks/[name].js',
    comments: false,
    minifyInternalExports: false,
    codeSplitting: { includeDependenciesRecursively: false, groups: [{ debugName: 'starts', name: chunkOf }] },
  },
});
