import { Command } from 'commander';
import { addAdminCommands, addSqlCommand, addTokenCommand } from './syntax/admin.ts';
import { addBackupCommands } from './syntax/backups.ts';
import { addDatasetCommands } from './syntax/datasets.ts';
import { addFileCommands } from './syntax/files.ts';
import { addFollowCommand } from './syntax/follow.ts';
import { addNodeCommands } from './syntax/nodes.ts';
import { addSchemaCommands } from './syntax/schema.ts';
import { addSimCommand } from './syntax/sim.ts';
import { printError } from './terminal.ts';

export function buildProgram(): Command {
  const program = new Command('firngrid')
    .description('An in-memory distributed data grid whose joins finish on one node')
    .configureOutput({ outputError: printError });
  program
    .command('demo')
    .description('start a local cluster, load a shop, run joins, kill a node, and show what happened')
    .action(async () => (await import('./demo/demo.ts')).runDemo());
  addNodeCommands(program);
  addAdminCommands(program);
  addSchemaCommands(program);
  addTokenCommand(program);
  addFollowCommand(program);
  addSqlCommand(program);
  addFileCommands(program);
  addBackupCommands(program);
  addDatasetCommands(program);
  addSimCommand(program);
  return program;
}
