import { GridError } from '../../src/base/errors.ts';
import type { Process } from '../world/process.ts';
import { Violation } from '../world/violation.ts';
import type { World } from '../world/world.ts';
import type { Outcome } from './calls.ts';

/** How late a call may settle: clocks drift, timers are not exact, and other processes' work takes time. */
const LATE_SHARE = 0.03;
const LATE_MS = 250;

/** Makes a call inside a client's process. Ends the run if it outlasts `limitMs`, or throws what is no `GridError`. */
export function attemptIn(
  world: World,
  process: Process,
  limitMs: number,
  describe: () => string,
  call: () => Promise<unknown>,
): Promise<Outcome> {
  return new Promise((resolve) =>
    process.run(() => {
      const start = world.now - process.pausedMs;
      const settle = (outcome: Outcome): void => {
        const tookMs = world.now - process.pausedMs - start;
        if (tookMs > limitMs * (1 + LATE_SHARE) + LATE_MS) {
          const problem = `${describe()} took ${tookMs} ms, with a timeout of ${limitMs}`;
          world.scheduler.fail(new Violation('deadlines', problem));
        }
        resolve(outcome);
      };
      call().then(
        (value) => settle({ code: 'OK', value }),
        (error: unknown) => {
          if (error instanceof GridError) settle({ code: error.code, message: error.message });
          else world.scheduler.fail(error);
        },
      );
    }),
  );
}
