import { messageOf } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { hasCode } from '../../client/link/call-error.ts';
import type { Link } from '../../client/link/link.ts';

const RETRY_MS = 500;

/** Makes a write, as often as a full node refuses it. A refused write has stored nothing. */
export type WithRoom = (write: () => Promise<unknown>) => Promise<void>;

/** A copy waits where it is: starting again would empty the tables, only to fill them as far once more. */
export function waitingForRoom(link: Link, onFull: (cause: string) => void): WithRoom {
  let hasTold = false;
  return async (write) => {
    for (;;) {
      try {
        await write();
        return;
      } catch (error) {
        if (!hasCode(error, 'OUT_OF_MEMORY')) throw error;
        if (!hasTold) onFull(messageOf(error));
        hasTold = true;
      }
      await link.pause(RETRY_MS, link.budget({ timeoutMs: LIMITS.timeoutMs }), 'the copy was stopped');
    }
  };
}
