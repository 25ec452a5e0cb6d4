import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Starts `task` at a steady rate, whether or not earlier ones have ended, but leaves it out while `mostOpen` have not.
 * Resolves to their number, once all have.
 */
export async function pace(
  perSecond: number,
  seconds: number,
  task: (serial: number) => Promise<void>,
  mostOpen = Infinity,
) {
  const began = performance.now();
  const open = new Set<Promise<void>>();
  let due = 0;
  let started = 0;
  for (let elapsed = 0; elapsed < seconds; elapsed = (performance.now() - began) / 1000) {
    // In bounded runs, so that replies are read even when this process cannot keep up.
    for (const end = Math.min(elapsed * perSecond, due + 5000); due < end; due++) {
      if (open.size >= mostOpen) continue;
      const running: Promise<void> = task(started++).then(() => void open.delete(running));
      open.add(running);
    }
    await sleep(due < elapsed * perSecond ? 0 : 10);
  }
  await Promise.all(open);
  return started;
}
