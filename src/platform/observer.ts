import type { RequestListener } from 'node:http';
import type { Host } from '../base/host.ts';
import type { GridNode } from '../node/grid-node.ts';
import type { Activity } from '../node/observation/activity.ts';
import type { Access } from '../wire/rights.ts';

/** A served node, and the means to be its client. */
export interface Site {
  readonly node: GridNode;
  readonly url: string;
  /** It dials as the node itself does. */
  readonly host: Host;
  /** Undefined where the cluster has no secret. */
  readonly access: Access | undefined;
}

/** Probes, metrics and the console are a later layer, so whoever serves a node hands them in. */
export interface Observer {
  readonly activity: Activity;
  /** Called once, before the node joins. Returns what answers plain HTTP on its port. */
  watch(site: Site): RequestListener;
}
