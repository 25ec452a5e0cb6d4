import { type Bug, bug } from './patch.ts';

const WRITE = 'src/node/code/procedure-write.ts';
const SIGHT = 'src/node/code/procedure-sight.ts';
const READS = 'src/node/code/local-reads.ts';
const RUN = 'src/client/code/job-run.ts';

export const CODE_BUGS: readonly Bug[] = [
  bug('a procedure leaves no receipt', [
    WRITE,
    'home, request, takesTurn);',
    'home, { ...request, client: null }, takesTurn);',
  ]),
  bug('a procedure forgets its idempotency key', [WRITE, 'return verdict === this.answer &&', 'return false &&']),
  bug(
    'a procedure that throws keeps its writes',
    [
      WRITE,
      'if (run.halted === undefined) throw failureIn(',
      `if (run.halted === undefined && !this.takesTurn) {
      const staged = run.pending.stage();
      if (resolveReferences(this.context.store, this.context.replication.holder, this.partition, staged, this))
        record(this.context, this.leadership, this.context.stamps.next(), staged, null, undefined);
    }
    if (run.halted === undefined) throw failureIn(`,
    ],
    [WRITE, 'import { Write } from', "import { record } from '../../commit/record.ts';\nimport { Write } from"],
  ),
  bug("a procedure ignores transactions' locks", [WRITE, 'if (prepared.size === 0) return false;', 'return false;']),
  bug(
    'a procedure uses a copy that is in doubt',
    [SIGHT, 'held.state.values[slot] === GRANTED', '(held.state.values[slot] & GRANTED) !== 0'],
    [SIGHT, 'began: Infinity', 'began: 0'],
  ),
  bug("a procedure's dimension write leaves the copies alone", [
    WRITE,
    'this.newClaims().claimOverwrites(staged);',
    'this.newClaims();',
  ]),
  bug(
    "a job's steps read different moments",
    ['src/node/code/job-step.ts', 'partitions, { pinned })', 'partitions, {})'],
    [READS, 'this.node.stamps.observeClient(this.when.pinned![0]);', ''],
  ),
  bug("a job's step maps all that its node leads", [
    READS,
    'new Set(partitions);',
    'new Set(node.leaderships.all.map(({ partition }) => partition));',
  ]),
  bug('a job that starts again keeps what it had counted', [
    RUN,
    'this.groups = new JobGroups(name);',
    'this.groups = (options as any).groups ??= new JobGroups(name);',
  ]),
];
