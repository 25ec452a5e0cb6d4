import { LateUse } from '../node/code/procedure-run.ts';

/** A timer or promise that a procedure left behind may use its tables, which throws where nothing can catch it. */
export function surviveLateUse(warn: (message: string) => void): void {
  const handle = (error: Error): void => {
    if (error instanceof LateUse) return warn(error.message);
    process.off('uncaughtException', handle);
    process.nextTick(() => {
      throw error;
    });
  };
  process.on('uncaughtException', handle);
}
