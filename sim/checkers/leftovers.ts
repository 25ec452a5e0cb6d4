import type { GridNode } from '../../src/node/grid-node.ts';
import { ABORTED } from '../../src/partition/ledger.ts';
import { Violation } from '../world/violation.ts';

export type Inspected = Pick<GridNode, 'id' | 'store' | 'replicas'>;

/**
 * On a quiet cluster: anything that only an open transaction or snapshot needs. The record of an abort is not that: it
 * stays for minutes, to refuse a commit that is still on its way.
 */
export function findLeftovers(nodes: readonly Inspected[]): Violation | undefined {
  for (const { id, store, replicas = [] } of nodes) {
    const left = (what: string): Violation => new Violation('leftovers', `node ${id} still has ${what}`);
    for (const [partition, { ledger }] of replicas.entries()) {
      for (const name of ledger.prepared.keys()) return left(`the locks of ${name} in partition ${partition}`);
      for (const [name, { stamp }] of ledger.decisions) {
        if (stamp !== ABORTED) return left(`the decision on ${name} in partition ${partition}`);
      }
    }
    if (store === undefined) continue;
    if (store.keeper.pinCount > 0) return left('a pin');
    if (store.keeper.bytes > 0) return left('old versions that no pin needs');
  }
  return undefined;
}
