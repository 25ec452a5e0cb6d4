import { Command, type Option } from 'commander';
import { LIMITS } from '../base/limits.ts';
import { addBackupCommands } from './backup-commands.ts';
import { withArchiveOptions } from './bucket-options.ts';
import { addDatasetCommands } from './dataset-commands.ts';
import { addFileCommands, withFileOptions } from './file-commands.ts';
import { addFollowCommand } from './follow-command.ts';
import { maxMemoryOption } from './memory-option.ts';
import { addMigrationCommands } from './migration-commands.ts';
import { moduleOption } from './module-option.ts';
import { withMonitoringOptions } from './monitoring-options.ts';
import { commaList, option, wholeNumber } from './options.ts';
import { addTokenCommand, withClientSecurity, withNodeSecurity } from './security-options.ts';
import { withStudyOptions } from './study-options.ts';
import { printError } from './terminal.ts';

const DEFAULT_PORT = 7400;
const MOST_LOCAL_NODES = 64;
const MOST_ADVISED_NODES = 1024;
const MOST_SEEDS = 2 ** 32 - 1;

export function buildProgram(): Command {
  const program = new Command('firngrid')
    .description('An in-memory distributed data grid whose joins finish on one node')
    .configureOutput({ outputError: printError });
  program
    .command('demo')
    .description('start a local cluster, load a shop, run joins, kill a node, and show what happened')
    .action(async () => (await import('./demo/demo.ts')).runDemo());
  addServerCommands(program);
  addAdminCommands(program);
  addTokenCommand(program);
  addFollowCommand(program, withClientOptions);
  addSqlCommand(program);
  addFileCommands(program, withClientOptions);
  addBackupCommands(program, withClientOptions);
  addDatasetCommands(program, withClientOptions, (command) => withFileOptions(withSqlOptions(command)));
  addSimCommand(program);
  return program;
}

function addServerCommands(program: Command): void {
  const dev = program
    .command('dev')
    .description('run a cluster of real processes on this host')
    .addOption(option('--nodes <count>', 'how many nodes').argParser(wholeNumber(1, MOST_LOCAL_NODES)).default(3))
    .addOption(
      option('--analytics <count>', 'how many analytics nodes, on the ports after those')
        .argParser(wholeNumber(0, MOST_LOCAL_NODES))
        .default(0),
    );
  withClusterOptions(dev, "the first node's port; 0 takes any free ones").action(async (options) =>
    (await import('./commands/dev.ts')).runDev(options),
  );

  const node = withNodeSecurity(withCoordinatorOptions(program.command('node').description('run one peer')));
  withClusterOptions(node, 'the port to listen on; 0 takes any free one')
    .addOption(option('--host <address>', 'the address to listen on').default('127.0.0.1'))
    .addOption(option('--advertise <address>', 'where others reach this node: HOST, HOST:PORT or a URL'))
    .addOption(
      option('--role <role>', 'an analytics node follows the others, in memory, and only answers reads')
        .choices(['serving', 'analytics'])
        .default('serving'),
    )
    .addOption(option('--zone <name>', 'backups go to another zone where there is one'))

    .action(async (options) => (await import('./commands/node.ts')).runNode(options));

  withCoordinatorOptions(program.command('recover'))
    .description("rebuild a lost coordinator's map from every node's data folder")
    .argument('<folders...>')
    .action(async (folders, options) => (await import('./commands/recover.ts')).runRecover(folders, options));
}

function withCoordinatorOptions(command: Command): Command {
  return command
    .addOption(
      option('--coordinator <address>', 'a folder, or etcd://HOST:PORT[,HOST:PORT]/NAME').makeOptionMandatory(),
    )
    .addOption(option('--etcd-ca <file>', "the authority that signed etcd's certificate, as PEM"))
    .addOption(option('--etcd-cert <file>', "this node's certificate for etcd, as PEM"))
    .addOption(option('--etcd-key <file>', "that certificate's key, as PEM"))
    .addOption(option('--etcd-user <name>', 'the user at etcd'))
    .addOption(option('--etcd-password <text>', "that user's password; prefer the variable"));
}

function withClusterOptions(command: Command, portDescription: string): Command {
  return withMonitoringOptions(withArchiveOptions(command))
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
    .addOption(
      option('--allow-origin <origins>', "the web sites whose pages may connect, besides this host's").argParser(
        commaList,
      ),
    )
    .addOption(
      option('--pg-port <port>', "also serve PostgreSQL's protocol, on this port").argParser(wholeNumber(0, 65_535)),
    )
    .addOption(maxMemoryOption())
    .addOption(moduleOption())
    .addOption(option('--memory', 'keep data in memory only'))
    .addOption(option('--data <folder>', 'where to keep data (default: see docs/durability.md)').conflicts('memory'));
}

function addAdminCommands(program: Command): void {
  withClientOptions(program.command('status'))
    .description('show members, partitions, skew and copies')
    .addOption(jsonOption())
    .action(async (options) => (await import('./commands/status.ts')).runStatus(options));

  withClientOptions(program.command('drain'))
    .description("hand a node's partitions over, and wait until it has left")
    .argument('<node>', 'its id or URL')
    .addOption(option('--force', 'stop even the last node; in memory, its data is lost'))
    .action(async (node, options) => (await import('./commands/drain.ts')).runDrain(node, options));

  const schema = program.command('schema').description('push, compare, show or get advice on a schema');
  const file = 'a TypeScript or JavaScript module, JSON, or SQL DDL';
  addMigrationCommands(schema, (command) => withSqlOptions(withClientOptions(command)));
  withSqlOptions(withClientOptions(schema.command('show')))
    .description("show a file's schema, or the cluster's")
    .argument('[file]', file)
    .addOption(jsonOption())
    .addOption(option('--ts', 'print a TypeScript module').conflicts('json'))
    .action(async (path, options) => (await import('./commands/schema.ts')).runShow(path, options));
  withFileOptions(withSqlOptions(schema.command('advise')))
    .description('recommend facts, dimensions and partition keys for some data, and predict memory')
    .argument('<file>', file)
    .addOption(option('--data <folder>', 'files named after their tables').makeOptionMandatory())
    .addOption(option('--nodes <count>', 'how many nodes').argParser(wholeNumber(1, MOST_ADVISED_NODES)).default(3))
    .addOption(option('--backups <count>', 'backups of each partition').argParser(wholeNumber(0, 16)).default(1))
    .addOption(
      option('--partitions <count>', 'how many partitions').argParser(wholeNumber(1, LIMITS.partitions)).default(256),
    )
    .addOption(jsonOption())
    .action(async (path, options) => (await import('./commands/advise.ts')).runAdvise(path, DEFAULT_PORT, options));
}

function addSqlCommand(program: Command): void {
  withClientOptions(program.command('sql'))
    .description('run SQL; with no query, from a shell or from standard input')
    .argument('[query]')
    .addOption(jsonOption())
    .addOption(option('--csv', 'print CSV').conflicts('json'))
    .addOption(
      option('--reads <from>', 'with analytics, statements only read, from the analytics nodes').choices([
        'serving',
        'analytics',
      ]),
    )
    .action(async (query, options) => (await import('./commands/sql.ts')).runSql(query, options));
}

function addSimCommand(program: Command): void {
  const sim = program
    .command('sim')
    .description("simulate clusters under faults, or study a schema's costs; fail if a promise broke")
    .addOption(option('--seed <first>', 'the first seed (default: 1)').argParser(wholeNumber(0, MOST_SEEDS)))
    .addOption(
      option('--seeds <count>', 'how many seeds (default: 1 with --seed, else 100)')
        .argParser(wholeNumber(1, MOST_SEEDS))
        .conflicts('schema'),
    )
    .addOption(
      option('--nodes <count>', 'nodes in each cluster (default: drawn from the seed, or 3 with --schema)').argParser(
        wholeNumber(1, Number.MAX_SAFE_INTEGER),
      ),
    )
    .addOption(
      option('--features <names>', 'what every seed runs, or "plain" (default: drawn from the seed)')
        .argParser(commaList)
        .conflicts('schema'),
    )
    .addOption(option('--trace', 'print each event').conflicts(['json', 'schema']))
    .addOption(jsonOption());
  const shared = sim.options.length;
  withFileOptions(withSqlOptions(withStudyOptions(sim.optionsGroup('Studying a schema:')))).action(async (options) => {
    if (options.schema !== undefined) return (await import('./commands/study.ts')).runSchemaStudy(options);
    const stray = sim.options.slice(shared).find((each) => sim.getOptionValueSource(each.attributeName()) === 'cli');
    if (stray !== undefined) throw new Error(`${stray.long} needs --schema`);
    if (options.nodes > MOST_LOCAL_NODES) throw new Error(`more than ${MOST_LOCAL_NODES} nodes need --schema`);
    return (await import('./commands/sim.ts')).runSim(options);
  });
}

function withClientOptions(command: Command): Command {
  const url = `ws://127.0.0.1:${DEFAULT_PORT}`;
  return withClientSecurity(command)
    .addOption(
      option('--url <urls>', 'any nodes of the cluster, separated by commas').argParser(commaList).default([url], url),
    )

    .addOption(
      option('--timeout <seconds>', 'how long to wait for each step').argParser(
        wholeNumber(1, LIMITS.timeoutMs / 1000),
      ),
    );
}

function withSqlOptions(command: Command): Command {
  return command
    .addOption(
      option('--facts <tables>', 'the facts of a SQL file (default: the tables that nothing refers to)').argParser(
        commaList,
      ),
    )
    .addOption(option('--allow-unenforced', "accept a SQL file's constraints that the grid cannot keep, with a note"));
}

function jsonOption(): Option {
  return option('--json', 'print JSON');
}
