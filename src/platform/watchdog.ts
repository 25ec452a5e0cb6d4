import { type Context, createContext, Script } from 'node:vm';
import type { Watchdog } from '../node/code/routines.ts';

/** Only a script can be given a timeout, so one calls the task. That starts a thread, and takes about 50 µs. */
export function scriptWatchdog(): Watchdog {
  const script = new Script('task()');
  const context: Context = createContext();
  return (timeout, task) => {
    let hasEnded = false;
    let failure: { readonly thrown: unknown } | undefined;
    context.task = (): void => {
      try {
        task();
      } catch (thrown) {
        failure = { thrown };
      }
      hasEnded = true;
    };
    try {
      script.runInContext(context, { timeout });
    } catch {
      // The time may also run out just after the task has ended.
    }
    context.task = undefined;
    if (failure !== undefined) throw failure.thrown;
    return hasEnded;
  };
}
