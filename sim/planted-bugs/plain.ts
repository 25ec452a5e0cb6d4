import { type Bug, bug } from './patch.ts';

const HOLDER = 'src/connected/holder.ts';
const HOME = 'src/connected/home.ts';
const REPLICATION = 'src/connected/replication.ts';
const SWEEPER = 'src/connected/sweeper.ts';
const WRITE = 'src/commit/write.ts';
const CHANNEL = 'src/cluster/peer-channel.ts';
const PEERS = 'src/cluster/peers.ts';

const INVALIDATE_DONE = '} /** How many references the rows';
const LOCKS_ACQUIRE = '(!isGuard || claim.deletion)';

/** Each takes away one rule that the protocol relies on. */
export const PLAIN_BUGS: readonly Bug[] = [
  bug('a promotion skips the lease wait', ['src/cluster/failure-detector.ts', '>= DROP_WAIT_TICKS', '>= 0']),
  bug('a node serves without a lease', ['src/node/request-handler.ts', 'this.node.hasLease() ?', 'true ?']),
  bug('a message is handled under an older map than its sender had', [
    PEERS,
    'peer.inbox.pass(epoch,',
    'peer.inbox.pass(0,',
  ]),
  bug(
    'messages lost with a socket are not sent again',
    [
      CHANNEL,
      'for (const frame of this.unacknowledged) socket.send(frame);',
      'for (const frame of this.unacknowledged) if (!(frame as any).left) socket.send(Object.assign(frame, { left: true }));',
    ],
    [CHANNEL, 'this.socket!.send(frame);', 'this.socket!.send(Object.assign(frame, { left: true }));'],
    [CHANNEL, 'number !== this.received + 1', 'number <= this.received'],
  ),
  bug('a message that arrives twice is handled twice', [
    CHANNEL,
    'if (number !== this.received + 1) return undefined; this.received = number;',
    'if (number > this.received + 1) return undefined; this.received = Math.max(number, this.received);',
  ]),
  bug("a stamp ignores the holders' clocks", [
    PEERS,
    'this.context.stamps.observe(stamp);',
    "if (!messages.some(({ type }) => type === 'answer')) this.context.stamps.observe(stamp);",
  ]),
  bug(
    "a new leader's clock is not above its log",
    [
      PEERS,
      'this.context.stamps.observe(stamp);',
      "if (messages.some(({ type }) => type === 'answer')) this.context.stamps.observe(stamp);",
    ],
    ['src/node/client-session.ts', 'this.node.stamps.observeClient(stamp);', ';'],
  ),

  bug('a write is answered before the backups have it', [
    WRITE,
    'if (this.leadership.isCommitted) this.reply',
    'if (true) this.reply',
  ]),
  bug('a read shows a write before the backups have it', [
    'src/node/reads/read.ts',
    'if (unsettled.every(isCommitted))',
    'if (true)',
  ]),
  bug('a copy is granted before the backups have its row', [
    HOME,
    'if (this.leadership.isCommitted) return',
    'if (true) return',
  ]),
  bug('no deduplication', [WRITE, 'if (this.repeatsEarlier()) return;', '']),
  bug('receipts do not travel with a partition', [
    'src/partition/replica.ts',
    'receipts: this.receipts.all()',
    'receipts: []',
  ]),
  bug('a backup is listed as in sync too early', [
    'src/partition/mover.ts',
    "return state === 'level' && has >= leadership.committed;",
    'return true;',
  ]),
  bug('a backup is listed before the leader waits for it', [
    'src/partition/leadership.ts',
    "return listed || state === 'level';",
    'return listed;',
  ]),
  bug('a new leader does not level its backups', [
    'src/partition/backups.ts',
    '!replica.isAt(message.position)',
    'replica.length === 0 && message.position[1] > 0',
  ]),
  bug(
    'a leader goes on serving while it hands over',
    ['src/partition/leaderships.ts', 'return leadership?.isOpen ? leadership : undefined;', 'return leadership;'],
    ['src/node/reads/read.ts', 'return leadership.isOpen;', 'return !leadership.ended;'],
  ),
  bug('a backup obeys an earlier leader', [
    'src/partition/backups.ts',
    'if (term !== this.view.map.partitions[partition].term) return;',
    '',
  ]),

  bug('an invalidation marks no doubt', [
    HOLDER,
    INVALIDATE_DONE,
    `for (const slot of slots) held.state.values[slot] = GRANTED; ${INVALIDATE_DONE}`,
  ]),
  bug('a holder that no longer has the copy does not answer', [
    REPLICATION,
    'this.holder.invalidate(message);',
    'if (message.keys.every((key) => this.holder.copies[message.table].findKey(key) === 0)) return; this.holder.invalidate(message);',
  ]),
  bug('an acquire is granted during an update', [HOME, LOCKS_ACQUIRE, 'claim.deletion']),
  bug('an acquire is granted during a delete', [HOME, LOCKS_ACQUIRE, '!isGuard && !claim.deletion']),
  bug('a guard is granted during a delete', [HOME, LOCKS_ACQUIRE, '!isGuard']),
  bug('two writes to one row at once', ['src/commit/lane.ts', 'write.isQueued = this.turns.length > 0;', '']),
  bug('no pins: a write that waited does not check its references again', [
    'src/commit/row-write.ts',
    '!resolveReferences(',
    '!this.claims && !resolveReferences(',
  ]),
  bug('no guards', [HOLDER, '+ guards.uses.values[guards.findKey(key)]', '']),
  bug('an old "missing" refuses a write', [
    'src/commit/references.ts',
    'isMissingSince(slot, waiter.began)',
    'isMissingSince(slot, 0)',
  ]),
  bug("a copy's parents are not acquired", [
    HOLDER,
    'if (source === 0 && !held.isGuard) {',
    'if (source === 0 && !held.isGuard && this.nesting === 0) {',
  ]),
  bug('a node copies its own row in the middle of a write', [
    HOME,
    'this.rounds.length === 0 && isCommitted',
    'isCommitted',
  ]),
  bug('a row once found missing is not asked for again', [
    HOLDER,
    'if (held.doubts.has(slot) && held.isReferenced(slot)) this.ask(held, slot, false);',
    '',
  ]),
  bug('a delete does not bar new references', [HOLDER, 'held.state.values[slot] |= DOOMED;', ';']),
  bug('a delete goes on across a change of map', [
    HOME,
    "round.claim.state === 'asking') this.askEveryone(round);",
    "round.claim.state === 'asking') for (const member of departed) this.awaitNoLonger(round, member);",
  ]),
  bug('a delete goes on while a partition has no leader', [HOME, 'if (lostPartition >= 0)', 'if (false)']),
  bug('a new leader answers a delete before it knows its references', [
    REPLICATION,
    'this.afterAllCounted(() => this.doom(from, message))',
    'this.doom(from, message)',
  ]),
  bug('a reference stops counting before its removal is on the backups', [
    REPLICATION,
    'afterAllCommit(this.leaderships.all,',
    'afterAllCommit([],',
  ]),
  bug('a copy is released while another reaches it', [SWEEPER, '({ outsideUses }) => outsideUses > 0', '() => false']),
  bug('a copy is released while it is being acquired', [SWEEPER, '&& !held.doubts.get(slot)?.askedAt', '']),
  bug('cycles are not swept', [SWEEPER, 'reachesItself(held.table);', 'false;']),
  bug('a new home takes writes before all have declared', [
    WRITE,
    'changesDimensions && !this.home.knowsAllHolds',
    'false',
  ]),
  bug('holds are not declared to a new home', [HOME, 'if (slot !== 0) this.holds.add(from, table, slot);', '']),
  bug('open acquires are not sent to a new home', [HOLDER, 'doubt.sentTerm = 0; this.asker.add(doubt);', '']),
  bug("a message for a home's earlier term is handled", [
    REPLICATION,
    'if (term !== this.view.map.partitions[partition].term) return;',
    '',
  ]),
  bug(
    "a grant from a home's earlier term is installed",
    [
      REPLICATION,
      'if (term !== this.view.map.partitions[partition].term) return;',
      "if (term !== this.view.map.partitions[partition].term && message.type !== 'grant') return;",
    ],
    [
      HOLDER,
      "invariant(doubt?.sentTerm === term, 'a grant answers an open acquire');",
      'if (doubt === undefined) continue;',
    ],
  ),
  bug('a new leader reads copies that it has not been granted', [
    'src/connected/gate.ts',
    '(held.state.values[slot] & GRANTED) !== 0 && since > this.waiter.began',
    '(held.state.values[slot] & GRANTED) === 0 || since > this.waiter.began',
  ]),
  bug('a home names its holders before every fact has its copies', [
    REPLICATION,
    'if (unresolved.length > 0) {',
    'if (false) {',
  ]),
];
