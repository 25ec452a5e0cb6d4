import { Command } from 'commander';
import { LIMITS } from '../base/limits.ts';
import { commaList, option, wholeNumber } from './options.ts';
import { printError } from './terminal.ts';

const DEFAULT_PORT = 7400;
const MOST_LOCAL_NODES = 64;
const MOST_SEEDS = 2 ** 32 - 1;

export function buildProgram(): Command {
  const program = new Command('firngrid')
    .description('An in-memory distributed data grid whose joins finish on one node')
    .configureOutput({ outputError: printError });
  addServerCommands(program);
  return program;
}

function addServerCommands(program: Command): void {
  const dev = program
    .command('dev')
    .description('run a cluster of real processes on this host')
    .addOption(option('--nodes <count>', 'how many nodes').argParser(wholeNumber(1, MOST_LOCAL_NODES)).default(3));
  withClusterOptions(dev, "the first node's port; 0 takes any free ones").action(async (options) =>
    (await import('./commands/dev.ts')).runDev(options),
  );

  const node = program
    .command('node')
    .description('run one peer')
    .addOption(
      option('--coordinator <address>', 'a folder, or etcd://HOST:PORT[,HOST:PORT]/NAME').makeOptionMandatory(),
    );
  withClusterOptions(node, 'the port to listen on; 0 takes any free one')
    .addOption(option('--host <address>', 'the address to listen on').default('127.0.0.1'))
    .addOption(option('--advertise <address>', 'where others reach this node: HOST, HOST:PORT or a URL'))
    .addOption(option('--zone <name>', 'backups go to another zone where there is one'))
    .addOption(
      option('--secret <text>', 'asked of peers and clients; others can see it here, so prefer the variable or a file'),
    )
    .addOption(option('--secret-file <file>', 'a file that holds the secret').conflicts('secret'))
    .addOption(option('--etcd-ca <file>', "the authority that signed etcd's certificate, as PEM"))
    .addOption(option('--etcd-cert <file>', "this node's certificate for etcd, as PEM"))
    .addOption(option('--etcd-key <file>', "that certificate's key, as PEM"))
    .addOption(option('--etcd-user <name>', 'the user at etcd'))
    .addOption(option('--etcd-password <text>', "that user's password; prefer the variable"))
    .action(async (options) => (await import('./commands/node.ts')).runNode(options));
}

function withClusterOptions(command: Command, portDescription: string): Command {
  return command
    .addOption(option('--port <port>', portDescription).argParser(wholeNumber(0, 65_535)).default(DEFAULT_PORT))
    .addOption(
      option('--backups <count>', 'backups of each partition, in a new cluster (default: 1)').argParser(
        wholeNumber(0, 16),
      ),
    )
    .addOption(
      option('--partitions <count>', 'partitions, in a new cluster (default: 256)').argParser(
        wholeNumber(1, LIMITS.partitions),
      ),
    )
    .addOption(option('--memory', 'keep data in memory only, which is the only mode'))
    .addOption(option('--data <folder>', '').hideHelp().argParser(refuseDisk));
}

function refuseDisk(): never {
  throw new Error('--data is not supported: nodes keep their data in memory only, so use --memory');
}
