import { decode } from '../../../src/wire/codec.ts';
import { ASK, type RequestFrame } from '../../../src/wire/requests.ts';
import { isTransactionStep, TRANSACT, type TransactionStep } from '../../../src/wire/transactions.ts';
import type { SimClient } from '../../world/cluster.ts';
import type { FrameWatcher } from '../../world/network.ts';
import type { Task } from '../../world/scheduler.ts';
import type { World } from '../../world/world.ts';

export type Moment = 'prepare' | 'clear' | 'commit';

/** A step of a commit over several partitions, as it leaves the client. */
export interface Sighting {
  readonly moment: Moment;
  /** The partition that the step is for, and the machine to which it goes. */
  readonly partition: number;
  readonly machine: string;
  /** The other partitions that the step names. */
  readonly others: readonly number[];
}

/**
 * Calls `spring` for the client's first step at `moment` or later, while the frame can still be held back. Returns what
 * disarms the trap.
 */
export function setTrap(world: World, client: SimClient, moment: Moment, spring: (seen: Sighting) => void): Task {
  const { watchers } = world.network;
  const watcher: FrameWatcher = (from, frame) => {
    if (from.machine !== client.process.machine || from.framesSent === 0 || from.isLive) return;
    for (const request of (decode(frame) as RequestFrame)[3]) {
      if (request[0] !== ASK.write || !isTransactionStep(request[4])) continue;
      const seen = sight(request[4]);
      if (seen === undefined || TRANSACT[seen.moment] < TRANSACT[moment]) continue;
      watchers.delete(watcher);
      return spring({ ...seen, partition: request[3], machine: from.remote });
    }
  };
  watchers.add(watcher);
  return () => watchers.delete(watcher);
}

function sight(step: TransactionStep): Pick<Sighting, 'moment' | 'others'> | undefined {
  if (step[0] === TRANSACT.prepare) return { moment: 'prepare', others: [step[2]] };
  if (step[0] === TRANSACT.clear) return { moment: 'clear', others: [] };
  return step[0] === TRANSACT.commit && step[2].length > 0 ? { moment: 'commit', others: step[2] } : undefined;
}
