import { MemoryNetwork } from '../../src/embed/memory-network.ts';
import { networkContract } from '../platform/network-contract.ts';
import { acceptInto, type Probe } from '../platform/probe.ts';

describe('the network in memory', () => {
  const network = new MemoryNetwork();
  const accepted: Probe[] = [];
  network.listen('memory://here', acceptInto(accepted));

  networkContract(() => ({ network, url: 'memory://here', vacantUrl: 'memory://nowhere', accepted }));
});
