import { connectThrough } from '../../client/connect.ts';
import { hasCode } from '../../client/link/call-error.ts';
import { type Link, openLink } from '../../client/link/link.ts';
import { readStatus } from '../../client/status.ts';
import type { Site } from '../../platform/observer.ts';
import { buildModel } from '../../schema/build-model.ts';
import type { InspectOrder } from '../../wire/inspect.ts';
import { HttpError } from '../monitoring/reply.ts';
import { CONSOLE_LIMITS } from './limits.ts';
import type { Visit } from './view.ts';

const IDLE_MS = 15_000;
const PATIENCE_MS = 3000;

interface Visitor {
  readonly link: Promise<Link>;
  readonly idle: NodeJS.Timeout;
}

/**
 * The console is a client of its own cluster with each visitor's token, so every node checks that token as it would
 * any other client's. A visitor's connections are kept from one refresh to the next.
 */
export class Visits {
  private readonly site: Site;
  /** By token, the least recently seen first. */
  private readonly visitors: Map<string | undefined, Visitor> = new Map();

  constructor(site: Site) {
    this.site = site;
    void site.node.stopped.then(() => [...this.visitors.keys()].forEach((token) => this.forget(token)));
  }

  async begin(token: string | undefined): Promise<Visit> {
    const { node, host, url } = this.site;
    if (node.serving === undefined) throw new HttpError(503, 'this node has not joined its cluster');
    const link = await this.linkFor(token);
    if (link.map.epoch < (node.serving?.view.forClients.epoch ?? 0)) await link.refreshMap(link.budget(undefined));
    return {
      here: node.id,
      get map() {
        return link.map;
      },
      schema: () => (link.map.schema === null ? undefined : buildModel(link.map.schema)),
      status: () => readStatus(link, undefined),
      inspect: (order) => inspectAll(link, order),
      openGrid: () => connectThrough(host, [url], { token }),
    };
  }

  private linkFor(token: string | undefined): Promise<Link> {
    const visitor = this.visitors.get(token) ?? this.welcome(token);
    this.visitors.delete(token);
    this.visitors.set(token, visitor);
    visitor.idle.refresh();
    if (this.visitors.size > CONSOLE_LIMITS.visitors) this.forget(this.visitors.keys().next().value);
    return visitor.link;
  }

  private welcome(token: string | undefined): Visitor {
    const link = openLink(this.site.host, [this.site.url], { token, timeoutMs: PATIENCE_MS });
    link.catch(() => this.visitors.get(token)?.link === link && this.forget(token));
    return { link, idle: setTimeout(() => this.forget(token), IDLE_MS).unref() };
  }

  private forget(token: string | undefined): void {
    const { link, idle } = this.visitors.get(token)!;
    this.visitors.delete(token);
    clearTimeout(idle);
    link.then(
      (opened) => opened.close(),
      () => {},
    );
  }
}

async function inspectAll<T>(link: Link, order: InspectOrder): Promise<Map<string, T | undefined>> {
  const ask = async (id: string): Promise<[string, T | undefined]> => {
    try {
      return [id, await link.inspect<T>(id, order, link.budget(undefined))];
    } catch (error) {
      if (hasCode(error, 'UNAVAILABLE')) return [id, undefined];
      throw error;
    }
  };
  return new Map(await Promise.all(link.map.members.map(({ id }) => ask(id))));
}
