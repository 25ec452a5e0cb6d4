import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchDirectory } from '../processes/child.ts';
import { type CommandCost, runCommand } from './command.ts';
import { schema } from './schema.ts';

export function runBuild(folder: string, location: string, ...flags: string[]): Promise<CommandCost> {
  const schemaPath = join(scratchDirectory(), 'schema.json');
  writeFileSync(schemaPath, JSON.stringify(schema));
  return runCommand('build', folder, location, '--schema', schemaPath, ...flags);
}
