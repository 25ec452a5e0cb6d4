import { type Command, InvalidArgumentError, type Option } from 'commander';
import { messageOf } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { parseMaxMemory } from '../../platform/memory.ts';
import { withArchiveOptions } from '../bucket-options.ts';
import { withMonitoringOptions } from '../monitoring-options.ts';
import { commaList, option, variableOf, wholeNumber } from '../options.ts';
import { withNodeSecurity } from '../security-options.ts';
import { DEFAULT_PORT, MOST_LOCAL_NODES } from './shared.ts';

type Given = string | number | boolean | string[] | undefined;

/** The options that `dev` acts on itself. The others mean the same for each of its nodes. */
const DEV_OWN = ['nodes', 'analytics', 'port', 'pgPort', 'memory', 'data'];

export function addNodeCommands(program: Command): void {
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
    (await import('../commands/dev.ts')).runDev(options, nodeVariables(dev)),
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
    .action(async (options) => (await import('../commands/node.ts')).runNode(options));

  withCoordinatorOptions(program.command('recover'))
    .description("rebuild a lost coordinator's map from every node's data folder")
    .argument('<folders...>')
    .action(async (folders, options) => (await import('../commands/recover.ts')).runRecover(folders, options));
}

/** Hands options on to the nodes, where others cannot read them as they could a command line. */
function nodeVariables(dev: Command): Record<string, string> {
  const given = dev.options.flatMap((each) => {
    const [name, value] = [each.attributeName(), dev.getOptionValue(each.attributeName()) as Given];
    return value === undefined || DEV_OWN.includes(name) ? [] : [[variableOf(each), [value].flat().join()]];
  });
  return Object.fromEntries(given);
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
        wholeNumber(0, LIMITS.backups),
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

function maxMemoryOption(): Option {
  const description =
    "the most that a node's data may take, such as 4GB (default: a share of the machine or container)";
  return option('--max-memory <size>', description).argParser((text) => {
    try {
      return parseMaxMemory(text);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  });
}

function moduleOption(): Option {
  return option('--module <files>', 'TypeScript or JavaScript modules of procedures and jobs').argParser(
    (text: string, earlier: string[] | undefined) => [...(earlier ?? []), ...commaList(text)],
  );
}
