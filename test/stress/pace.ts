import { setTimeout as sleep } from 'node:timers/promises';

/** Starts `task` at a steady rate, whether or not earlier ones have ended. Resolves to their number, once all have. */
export async function pace(perSecond: number, seconds: number, task: (serial: number) => Promise<void>) {
  const began = performance.now();
  const open = new Set<Promise<void>>();
  let started = 0;
  for (let elapsed = 0; elapsed < seconds; elapsed = (performance.now() - began) / 1000) {
    // In bounded runs, so that replies are read even when this process cannot keep up.
    for (const end = Math.min(elapsed * perSecond, started + 5000); started < end; started++) {
      const running: Promise<void> = task(started).then(() => void open.delete(running));
      open.add(running);
    }
    await sleep(started < elapsed * perSecond ? 0 : 10);
  }
  await Promise.all(open);
  return started;
}
