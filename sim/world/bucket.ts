import type { Bucket } from '../../src/base/bucket.ts';
import { GridError } from '../../src/base/errors.ts';
import type { Dice } from './dice.ts';
import { type Process, WALL_START } from './process.ts';
import type { Scheduler } from './scheduler.ts';

/** How many times slower a held-up request is, at most. */
const SLOWEST = 300;

interface StoredObject {
  readonly bytes: Uint8Array;
  readonly storedAt: number;
}

/** Object storage whose requests are slow, overtake each other, and fail before, after or long before they land. */
export class VirtualBucket {
  readonly objects: Map<string, StoredObject> = new Map();
  /** Told of each object that has just been stored or removed. */
  readonly watchers: Set<(key: string, isStored: boolean) => void> = new Set();
  latencyMs: number = 1;
  slowRate: number = 0;
  failureRate: number = 0;
  private readonly scheduler: Scheduler;
  private readonly dice: Dice;

  constructor(scheduler: Scheduler, dice: Dice) {
    this.scheduler = scheduler;
    this.dice = dice;
  }

  /** Every request fails at once while `isCutOff`. */
  clientFor(process: Pick<Process, 'run'>, isCutOff: () => boolean = () => false): Bucket {
    const call = <Result>(act: () => Result): Promise<Result> =>
      isCutOff() ? Promise.reject(failure()) : this.request(process, act);
    const under = (folder: string): string[] => [...this.objects.keys()].filter((key) => key.startsWith(folder));
    const directlyIn = (folder: string): string[] => under(folder).filter((key) => !key.includes('/', folder.length));
    return {
      get: (key) => call(() => this.objects.get(key)?.bytes),
      put: (key, bytes) => call(() => void this.store(key, bytes)),
      create: (key, bytes) => call(() => !this.objects.has(key) && this.store(key, bytes)),
      keys: (folder) => call(() => directlyIn(folder)),
      list: (folder) =>
        call(() =>
          directlyIn(folder).map((key) => {
            const { bytes, storedAt } = this.objects.get(key)!;
            return { key, bytes: bytes.length, storedAt };
          }),
        ),
      folders: (folder) =>
        call(() => [
          ...new Set(under(folder).flatMap((key) => key.slice(folder.length).split('/').slice(0, -1).slice(0, 1))),
        ]),
      remove: (key) =>
        call(() => {
          if (this.objects.delete(key)) for (const watcher of this.watchers) watcher(key, false);
        }),
    };
  }

  private store(key: string, bytes: Uint8Array): true {
    this.objects.set(key, { bytes, storedAt: WALL_START + this.scheduler.now });
    for (const watcher of this.watchers) watcher(key, true);
    return true;
  }

  private request<Result>(process: Pick<Process, 'run'>, act: () => Result): Promise<Result> {
    const { scheduler, dice } = this;
    return new Promise((resolve, reject) => {
      if (dice.chance(this.failureRate)) {
        scheduler.after(this.delay(), () => process.run(() => reject(failure())));
        if (dice.chance(0.6)) scheduler.after(this.latencyMs * dice.spread(0.1, SLOWEST), act);
        return;
      }
      scheduler.after(this.delay(), () => {
        const result = act();
        scheduler.after(this.delay(), () => process.run(() => resolve(result)));
      });
    });
  }

  private delay(): number {
    const { dice } = this;
    return this.latencyMs * (dice.chance(this.slowRate) ? dice.spread(5, SLOWEST) : dice.between(0.5, 1.5));
  }
}

function failure(): GridError {
  return new GridError('UNAVAILABLE', 'the bucket did not answer');
}
