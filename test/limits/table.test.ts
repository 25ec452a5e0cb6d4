import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { LIMITS } from '../../src/base/limits.ts';
import { MIB } from './support.ts';

/** How each row begins, and the limits that it gives, in order. */
const ROWS: Record<string, (keyof typeof LIMITS)[]> = {
  'A frame': ['frameBytes'],
  'A text, JSON or bytes value': ['valueBytes'],
  'A row': ['rowBytes'],
  'A batch': ['writeRows', 'writeBytes'],
  'The text or bytes of one column': ['partitionColumnBytes'],
  "One table's rows": ['segmentBytes'],
  "One node's part of a result": ['resultBytes'],
  Groups: ['groups'],
  Nesting: ['queryDepth'],
  Filters: ['queryTerms'],
  'Query shapes': ['preparedPlans'],
  Subscriptions: ['subscriptions'],
  'All that a node keeps for live queries': ['liveBytes'],
  'What a node keeps for the change feed': ['keptChangesBytes'],
  "Clients' connections": ['connections'],
  'Requests in flight on one connection': ['requestsInFlight', 'bytesInFlight'],
  'Requests in flight on one node': ['nodeRequestsInFlight', 'nodeBytesInFlight'],
  "A request's wait": ['waitMs'],
  'Queries running': ['runningQueries'],
  Replies: ['unreadBytes'],
  'Open calls': ['openCalls'],
  '`timeoutMs`': ['timeoutMs'],
  "A transaction's size": ['transactionRows', 'transactionBytes'],
  "A transaction's age": ['transactionMs'],
  "A transaction's result": ['transactionResultBytes'],
  'An idempotency key': ['idempotencyKeyLength'],
  'What a node remembers': ['idempotencyBytes'],
  'A snapshot': ['snapshotMs', 'snapshotIdleMs', 'snapshotBytes'],
  Partitions: ['partitions'],
  Backups: ['backups'],
};

const UNITS: Record<string, number> = { MiB: MIB, GiB: 1024 * MIB, ms: 1, seconds: 1000, minutes: 60_000 };

describe('the table of limits', () => {
  it('gives every limit of the code, and no other', () => {
    const page = readFileSync(new URL('../../docs/limits.md', import.meta.url), 'utf8');
    const table = /^\| What \| Limit \|.*\n.*\n((?:\|.*\n)+)/m.exec(page)![1];
    const documented = table
      .trimEnd()
      .split('\n')
      .flatMap((row) => {
        const [, what, limit] = row.split('|').map((cell) => cell.trim());
        const names = Object.entries(ROWS).find(([start]) => what.startsWith(start))?.[1] ?? [];
        return Array.from(limit.matchAll(/(\d+(?:,\d{3})*) ?(\w*)/g), ([, amount, unit], at) => [
          names[at] ?? what,
          Number(amount.replaceAll(',', '')) * (UNITS[unit] ?? 1),
        ]);
      });
    expect(Object.fromEntries(documented)).to.eql(LIMITS);
  });
});
