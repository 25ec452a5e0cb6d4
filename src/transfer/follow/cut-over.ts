import { setTimeout as sleep } from 'node:timers/promises';
import { GridError, messageOf } from '../../base/errors.ts';
import { Destination } from './destination.ts';
import { Follower } from './follower.ts';
import { formatPosition, withConnection } from './postgres/connection.ts';
import { markLog, readLogEnd, readServer } from './postgres/server.ts';
import { Slot } from './postgres/slot.ts';
import { type Orders, slotNameOf } from './session.ts';

const POLL_MS = 100;

export interface FollowReport {
  readonly slot: string;
  readonly tables: readonly string[];
  /** Whether some follower is applying the slot's changes. */
  readonly isActive: boolean;
  /** Null until the copy is whole. */
  readonly position: string | null;
  readonly lagBytes: number | null;
}

/** How far the cluster has got, as any process can see it. */
export function readReport(orders: Orders): Promise<FollowReport> {
  return withDestination(orders, async (destination) => {
    const standing = await destination.standing();
    if (standing === undefined) throw notFollowing();
    const { position } = standing;
    return withConnection(orders.source, async (connection) => {
      const server = await readServer(connection);
      const slot = new Slot(slotNameOf(standing, server, orders.slot), connection, server);
      return {
        slot: slot.name,
        tables: standing.tables.map((index) => destination.link.tables[index].name),
        isActive: await slot.isLocked(),
        position: position === null ? null : formatPosition(position),
        lagBytes: position === null ? null : Math.max(0, (await readLogEnd(connection)).position - position),
      };
    });
  });
}

/** Makes the tables writable, and drops the slot. Unless it is forced, the grid first gets all that the source has. */
export function cutOver(orders: Orders, isForced: boolean): Promise<void> {
  return withDestination(orders, async (destination) => {
    const standing = await destination.standing();
    if (!isForced) await (standing ? catchUp(orders, destination) : Promise.reject(notFollowing()));
    else if (standing?.position === null) orders.note('the copy was not whole, so the tables lack some rows');
    // In this order, a running follower cannot take the missing slot for a reason to copy again.
    if (standing !== undefined) await destination.tenure.release();
    try {
      await withConnection(orders.source, async (connection) => {
        const server = await readServer(connection);
        await new Slot(slotNameOf(standing, server, orders.slot), connection, server).drop(orders.note);
      });
    } catch (error) {
      if (standing === undefined) throw error;
      const rest = `the slot ${standing.details.slot} remains, and keeps the source's log until it is dropped`;
      throw new GridError('UNAVAILABLE', `the tables are writable, but ${rest} (${messageOf(error)})`, {
        cause: error,
      });
    }
  });
}

/** The follower that it starts does the work, unless one is at it already. */
async function catchUp(orders: Orders, destination: Destination): Promise<void> {
  const mark = await withConnection(orders.source, markLog);
  const follower = new Follower({ ...orders, note: () => {} }, false);
  try {
    let isOver = false;
    const ended = follower.done.then(() => (isOver = true));
    do await Promise.race([ended, sleep(POLL_MS)]);
    while (!isOver && ((await destination.standing())?.position ?? 0) < mark);
  } finally {
    await follower.close();
  }
}

async function withDestination<Result>(orders: Orders, use: (opened: Destination) => Promise<Result>): Promise<Result> {
  const destination = new Destination(orders.address);
  try {
    return await use(destination);
  } finally {
    destination.close();
  }
}

function notFollowing(): GridError {
  return new GridError(
    'PRECONDITION_FAILED',
    'the cluster follows no database; --stop --force drops a slot that is left',
  );
}
