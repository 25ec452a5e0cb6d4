import { GridError } from '../../base/errors.ts';
import { ASK } from '../../wire/requests.ts';

const READS: ReadonlySet<number> = new Set([ASK.prepare, ASK.get, ASK.read, ASK.pin, ASK.map, ASK.job]);

export function refuseUnlessRead(ask: number): void {
  if (!READS.has(ask)) throw new GridError('READ_ONLY', 'an analytics node only answers reads');
}
