import { type Command, InvalidArgumentError, type Option } from 'commander';
import { commaList, option, positive, wholeNumber } from '../options.ts';
import { jsonOption, MOST_LOCAL_NODES, SCHEMA_FILE, withFileOptions, withSqlOptions } from './shared.ts';

const MOST_SEEDS = 2 ** 32 - 1;

/** An option such as `0.8,currency=0`: a number for tables in general, and numbers for some by name. */
export interface TableNumbers {
  readonly general: number | undefined;
  readonly byTable: ReadonlyMap<string, number>;
}

export function addSimCommand(program: Command): void {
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
        positive,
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
    if (options.schema !== undefined) return (await import('../commands/study.ts')).runSchemaStudy(options);
    const stray = sim.options.slice(shared).find((each) => sim.getOptionValueSource(each.attributeName()) === 'cli');
    if (stray !== undefined) throw new Error(`${stray.long} needs --schema`);
    if (options.nodes > MOST_LOCAL_NODES) throw new Error(`more than ${MOST_LOCAL_NODES} nodes need --schema`);
    return (await import('../commands/sim.ts')).runSim(options);
  });
}

/** The study checks each number's range. */
function withStudyOptions(command: Command): Command {
  const number = (flags: string, description: string): Option => option(flags, description).argParser(decimalNumber);
  const generating = (flags: string, description: string): Option =>
    option(flags, description).argParser(tableNumbers).conflicts('data');
  return command
    .addOption(option('--schema <file>', SCHEMA_FILE))
    .addOption(option('--scenario <file>', 'a TypeScript module (default: a workload, a crash and a new node)'))
    .addOption(option('--report <file>', 'write an HTML report'))
    .addOption(number('--zones <count>', 'zones that the nodes are dealt into (default: none)'))
    .addOption(number('--backups <count>', 'backups of each partition (default: 1)'))
    .addOption(number('--partitions <count>', 'partitions (default: 256)'))
    .addOption(number('--latency <ms>', "the network's typical delay, one way (default: 0.25)"))
    .addOption(number('--bandwidth <mbps>', 'megabits a second that each machine can send (default: 10000)'))
    .addOption(number('--limit <seconds>', 'simulated time after which the run fails (default: 600)'))
    .addOption(generating('--rows <list>', "facts to generate (default: 100000), and any table's rows: 50000,book=20"))
    .addOption(generating('--skew <list>', 'the Zipf exponent of references to dimensions (default: 0.5): 1,book=0'))
    .addOption(generating('--unused <list>', "the share of dimensions' rows that no fact reaches: 0.8,book=0"))
    .addOption(option('--data <folder>', 'files named after their tables, in place of generated rows'));
}

function tableNumbers(text: string): TableNumbers {
  let general: number | undefined;
  const byTable = new Map<string, number>();
  for (const item of commaList(text)) {
    const at = item.lastIndexOf('=');
    const number = decimalNumber(item.slice(at + 1));
    const table = item.slice(0, Math.max(at, 0));
    if (at < 0 ? general !== undefined : byTable.has(table))
      throw new InvalidArgumentError('It gives two numbers for the same thing.');
    if (at < 0) general = number;
    else byTable.set(table, number);
  }
  return { general, byTable };
}

function decimalNumber(text: string): number {
  if (!/^(?:\d+|\d*\.\d+)$/.test(text))
    throw new InvalidArgumentError(`It needs a number such as 2 or 0.5, not '${text}'.`);
  return Number(text);
}
