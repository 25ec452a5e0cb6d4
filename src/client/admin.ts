import { GridError } from '../base/errors.ts';
import type { Host } from '../base/host.ts';
import { LIMITS } from '../base/limits.ts';
import type { Schema } from '../schema/define.ts';
import { describeValue } from '../schema/value-error.ts';
import { memberById } from '../wire/cluster-map.ts';
import { ASK } from '../wire/requests.ts';
import { agreeSchema, clusterSchema, validateSchema } from './agree-schema.ts';
import type { Status } from './api-status.ts';
import type { CallOptions } from './cluster-link.ts';
import { openLink, type Link, type LinkOptions } from './link/link.ts';
import { readStatus } from './status.ts';

const DRAIN_POLL_MS = 50;

/** What an operator needs of a cluster, which need not have a schema. */
export interface Admin {
  status(options?: CallOptions): Promise<Status>;
  /** Undefined while the cluster has none. */
  schema(options?: CallOptions): Promise<Schema | undefined>;
  /** `created` says that the cluster had no schema. Otherwise this must be a subset of its own, and nothing changes. */
  pushSchema(schema: Schema, options?: CallOptions): Promise<{ created: boolean }>;
  /** Resolves once the node has handed its partitions over and left. By default it waits as long as any call may. */
  drain(nodeId: string, options?: CallOptions): Promise<void>;
  close(): Promise<void>;
}

export async function connectAdmin(host: Host, urls: readonly string[], options: LinkOptions = {}): Promise<Admin> {
  const link = await openLink(host, urls, options);
  return {
    status: (call) => readStatus(link, call),
    schema: async (call) => clusterSchema(link, link.budget(call)),
    async pushSchema(schema, call) {
      validateSchema(schema);
      const budget = link.budget(call);
      const created = (await clusterSchema(link, budget)) === undefined;
      await agreeSchema(link, schema, budget);
      return { created };
    },
    drain: (nodeId, call) => drain(link, nodeId, call),
    close: async () => link.close(),
  };
}

async function drain(link: Link, nodeId: string, options: CallOptions | undefined): Promise<void> {
  const budget = link.budget({ ...options, timeoutMs: options?.timeoutMs ?? LIMITS.timeoutMs });
  const { members } = await link.refreshMap(link.budget(options));
  if (!memberById(link.map, nodeId)) {
    const known = members.map(({ id }) => id).join(', ');
    throw new GridError('NOT_FOUND', `there is no node ${describeValue(nodeId)}; the members are ${known}`);
  }
  await link.askNode(ASK.drain, nodeId, link.budget(options));
  for (;;) {
    const { nodes } = await readStatus(link, { signal: budget.signal });
    // The last node has nobody to take it off the map: it just stops.
    if (!nodes.some(({ id }) => id === nodeId) || (nodes.length === 1 && !nodes[0].reachable)) return;
    if (link.host.clock.monotonic() + DRAIN_POLL_MS >= budget.deadline) {
      throw new GridError('UNAVAILABLE', `timed out: node ${nodeId} has begun to drain, but has not left yet`);
    }
    await link.pause(DRAIN_POLL_MS, budget, `stopped waiting for node ${nodeId} to leave`);
  }
}
