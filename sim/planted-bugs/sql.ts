import { type Bug, bug } from './patch.ts';

const PREPARED = 'src/sql/prepared.ts';

export const SQL_BUGS: readonly Bug[] = [
  bug("a statement's stages read different moments", [
    PREPARED,
    'new MomentViewpoint(reads)',
    'new MomentViewpoint(link)',
  ]),
  bug(
    "an UPDATE's query is not part of its transaction",
    ['src/sql/stages/viewpoint.ts', 'session.readsAt(version)', 'session.attempt.link'],
    ['src/sql/planner/join-order.ts', 'context.planning.isInTransaction ||', ''],
  ),
  bug("a pipeline's reads show different moments", [
    'src/sql/database.ts',
    'new MomentViewpoint(reads)',
    'new MomentViewpoint(link)',
  ]),
  bug('a failed statement keeps its first writes', [PREPARED, 'session.change(() => work(session))', 'work(session)']),
];
