import { type Bug, bug } from './patch.ts';

const APPLY = 'src/transfer/follow/apply.ts';
const TENURE = 'src/transfer/follow/tenure.ts';
const GUARD = 'src/commit/followed.ts';

export const FOLLOW_BUGS: readonly Bug[] = [
  bug(
    'a position is stored after its changes, not with them',
    [APPLY, 'tenure.advance(attempt, from, position),', ''],
    [
      APPLY,
      'replay.finish(); });',
      'replay.finish(); }); await tenure.transact(0, (attempt) => tenure.advance(attempt, from, position));',
    ],
  ),
  bug("a source's transaction is applied in two halves", [
    'src/transfer/follow/replicate.ts',
    'await applyBatch(tenure, position, batch);',
    `const cut = batch.changes.findIndex(({ before }, at) => at > 0 && !before);
    if (cut > 0) await applyBatch(tenure, position, { position, changes: batch.changes.slice(0, cut) });
    await applyBatch(tenure, position, { ...batch, changes: batch.changes.slice(Math.max(cut, 0)) });`,
  ]),
  bug('a value that the source did not send is lost', [APPLY, 'return old ? old[at] :', 'return old ? null :']),
  bug('a copy that starts again keeps the rows of the last', [
    'src/transfer/follow/empty.ts',
    'if (rows === 0) return;',
    'return;',
  ]),
  bug('a partial copy may be read', [TENURE, 'wholeFrom ?? Infinity', 'wholeFrom ?? 0']),
  bug('a plain write may change a followed table', [GUARD, 'else refuse(store, marker,', 'else void (store, marker,']),
  bug('a transaction may change a followed table', [GUARD, 'part[4]?.tables ?? part[0]', 'part[4]?.tables ?? []']),
];
