import type { Command } from 'commander';
import { LIMITS } from '../../base/limits.ts';
import { withS3Options } from '../bucket-options.ts';
import { option, positive, wholeNumber } from '../options.ts';
import { jsonOption, withClientOptions, withFileOptions, withSqlOptions, withWorkOptions } from './shared.ts';

const LOCATION = 'a folder, or s3://BUCKET/PREFIX';

export function addDatasetCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/datasets.ts')> => import('../commands/datasets.ts');
  const declare = (name: string, description: string): Command =>
    program.command(name).description(description).addOption(jsonOption());
  const named = (name: string, description: string): Command =>
    declare(name, description).addOption(option('--dataset <name>', 'which dataset, where there are several'));

  withS3Options(
    withWorkOptions(
      withFileOptions(withSqlOptions(named('build', "make a dataset's next version from files; it needs no cluster"))),
    ),
  )
    .argument('<folder>', 'files named after their tables')
    .argument('<location>', `where the dataset is kept: ${LOCATION}`)
    .addOption(option('--schema <file>', 'a module, JSON, or SQL DDL (default: as in the newest version)'))
    .addOption(
      option('--from <version>', 'the files are changes to this version, or to the "latest"').argParser((text) =>
        text === 'latest' ? text : positive(text),
      ),
    )
    .addOption(
      option('--partitions <count>', 'as in the cluster (default: as in the newest version, or 256)').argParser(
        wholeNumber(1, LIMITS.partitions),
      ),
    )
    .addOption(option('--keep-versions <count>', 'then remove all but this many versions').argParser(positive))
    .action(async (folder, location, options) =>
      (await import('../commands/build.ts')).runBuild(folder, location, options),
    );

  withS3Options(declare('datasets', 'list the versions in a folder or bucket'))
    .argument('<location>', LOCATION)
    .action(async (location, options) => (await load()).runList(location, options));

  withS3Options(withClientOptions(named('publish', 'swap a version of a dataset into a cluster')))
    .argument('<location>', LOCATION)
    .argument('[version]', 'its number (default: the newest)', positive)
    .addOption(option('--allow-drop', 'lose live rows in its tables, and the rows of tables that it no longer has'))
    .action(async (location, version, options) => (await load()).runPublish(location, version, options));

  withS3Options(withClientOptions(named('rollback', 'swap back the version that a cluster served before')))
    .argument('[location]', 'where that version is now (default: where it was published from)')
    .action(async (location, options) => (await load()).runRollback(location, options));

  withClientOptions(named('unpublish', "make a dataset's tables writable, with the rows that they have")).action(
    async (options) => (await load()).runUnpublish(options),
  );
}
