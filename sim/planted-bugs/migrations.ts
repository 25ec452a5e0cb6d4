import { type Bug, bug } from './patch.ts';

const MIGRATOR = 'src/node/migrations/migrator.ts';
const SURVEY = 'src/node/migrations/survey.ts';
const PENDING = 'src/schema/pending-model.ts';
const RELINKER = 'src/connected/relinker.ts';

export const MIGRATION_BUGS: readonly Bug[] = [
  bug('a new check is not tried on the stored rows', [SURVEY, 'if (broken !== undefined)', 'if (false)']),
  bug('a new reference is not tried on the stored rows', [SURVEY, 'if (isCertain) continue;', 'continue;']),
  bug('stored rows get no unique entries', [SURVEY, 'keys: table.entryTables.some(isPending)', 'keys: false']),
  bug('a new index leaves out the stored rows', [
    RELINKER,
    'for (const index of indexes) index.add(segment, slot);',
    '',
  ]),
  bug('copies do not follow a new reference', [RELINKER, 'this.holder.linkParents(held, slot, false);', ';']),
  bug('a dropped reference keeps its copies', [RELINKER, 'held.unuse(vector.values[slot]);', ';']),
  bug('older rows lack the default of a new column', [
    'src/schema/fit.ts',
    'earlier < 0 ? fill :',
    'earlier < 0 ? null :',
  ]),
  bug(
    'a transaction is not run again under a later schema',
    ['src/commit/step-validator.ts', '(version ?? 0) !== validator.schema.version', 'false'],
    ['src/client/transactions/attempt.ts', 'this.version !== this.link.version', 'false'],
  ),
  bug('a receipt is lost when a write becomes a transaction', [
    'src/schema/migration.ts',
    'routeOf(old) !== routeOf(table)',
    'false',
  ]),
  bug('a failed migration takes effect', [
    MIGRATOR,
    'withdrawn(schema, [code, messageOf(error)])',
    'published(schema, 0)',
  ]),
  bug('a unique constraint is not kept up until it is published', [
    PENDING,
    'entryTables: [...table.entryTables, ...entryTables],',
    '',
  ]),
];
