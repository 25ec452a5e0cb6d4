import type { Coordinator, Versioned } from '../base/coordinator.ts';
import { GridError } from '../base/errors.ts';
import type { EtcdGateway } from './etcd-gateway.ts';

/** Short enough that a read can give up on a silent endpoint and try the next before the lease runs out. */
const READ_TIMEOUT_MS = 500;
const SWAP_TIMEOUT_MS = 1500;

/** The gateway leaves out empty, zero and false fields, and writes 64-bit numbers as text. */
interface RangeBody {
  readonly kvs?: readonly { readonly version: string; readonly value?: string }[];
}

function toBase64(text: string): string {
  return Buffer.from(text).toString('base64');
}

/** For many hosts. The register is one key, whose `version` in etcd counts its writes from 0, as ours does. */
export class EtcdCoordinator implements Coordinator {
  private readonly gateway: EtcdGateway;
  private readonly key: string;

  constructor(gateway: EtcdGateway, cluster: string) {
    this.gateway = gateway;
    this.key = toBase64(`firngrid/${cluster}/map`);
  }

  async read(): Promise<Versioned> {
    const { body } = await this.gateway.call<RangeBody>('kv/range', { key: this.key }, READ_TIMEOUT_MS);
    const entry = body.kvs?.[0];
    return { version: Number(entry?.version ?? 0), text: Buffer.from(entry?.value ?? '', 'base64').toString() };
  }

  async swap(expected: number, text: string): Promise<boolean> {
    const { key } = this;
    const transaction = {
      compare: [{ key, target: 'VERSION', result: 'EQUAL', version: String(expected) }],
      success: [{ request_put: { key, value: toBase64(text) } }],
    };
    const { body, repeated } = await this.gateway.call<{ succeeded?: true }>('kv/txn', transaction, SWAP_TIMEOUT_MS);
    if (body.succeeded) return true;
    // The attempt that went unanswered may be the very write that this one lost to.
    if (repeated) throw new GridError('OUTCOME_UNKNOWN', 'etcd did not say whether it stored the map');
    return false;
  }
}
