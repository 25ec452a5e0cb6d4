import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import { messageOf } from '../../base/errors.ts';
import { Activity } from '../../node/observation/activity.ts';
import { rightsOf } from '../../platform/bearer.ts';
import { realClock } from '../../platform/clock.ts';
import type { Observer, Site } from '../../platform/observer.ts';
import type { Rights } from '../../wire/rights.ts';
import type { ConsoleDoor } from '../console/door.ts';
import { hasItsShare, isReady } from './probes.ts';
import { HttpError, reply, replyFailure, statusOf } from './reply.ts';
import { SlowLog } from './slow-log.ts';
import { type StatementRun, statementRuns } from './statement-runs.ts';

export interface MonitorOptions {
  /** Queries that take this long are logged. */
  readonly slowQueryMs: number;
  /** Their keys, parameters and rows are logged too. */
  readonly slowQueryValues: boolean;
}

const PROBES: ReadonlyMap<string, (node: Site['node']) => boolean> = new Map([
  ['/livez', () => true],
  ['/readyz', isReady],
  ['/startupz', hasItsShare],
]);

/** One node's slow-query log and all that it serves over plain HTTP. Metrics and the console load when first asked for. */
export class Monitor implements Observer {
  readonly activity: Activity;
  private readonly logger: Logger;
  private readonly slowLog: SlowLog;
  private site!: Site;
  private console: Promise<ConsoleDoor> | undefined = undefined;

  constructor(logger: Logger, { slowQueryMs, slowQueryValues }: MonitorOptions) {
    this.logger = logger;
    this.slowLog = new SlowLog(logger, slowQueryValues);
    this.activity = new Activity(realClock, slowQueryMs, (slow) =>
      this.slowLog.request(slow, this.site.node.store?.schema.stored ?? []),
    );
  }

  watch(site: Site): RequestListener {
    this.site = site;
    const noteRun = (message: unknown): void => {
      const run = message as StatementRun;
      if (run.elapsedMs >= this.activity.slowMs) this.slowLog.statement(run);
    };
    statementRuns.subscribe(noteRun);
    void site.node.stopped.then(() => statementRuns.unsubscribe(noteRun));
    return (request, response) =>
      void this.answer(request, response).catch((error: unknown) => {
        // Such a message could repeat what the visitor sent, so it goes to the visitor alone.
        if (statusOf(error) === 500 && !response.destroyed) this.logger.error('a request over HTTP failed');
        replyFailure(response, error);
      });
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path] = request.url!.split('?');
    const { node } = this.site;
    const probe = PROBES.get(path);
    if (probe !== undefined) {
      const passes = probe(node);
      return reply(response, passes ? 200 : 503, 'text/plain', passes ? 'ok\n' : 'not ready\n');
    }
    if (path === '/metrics') {
      this.admit(request).requireMonitor();
      const { METRICS_TYPE, scrape } = await import('./metrics.ts');
      return reply(response, 200, METRICS_TYPE, await scrape(node, this.activity, this.slowLog.count));
    }
    if (path !== '/' && !path.startsWith('/console')) throw new HttpError(404, 'there is no such page');
    this.console ??= import('../console/door.ts').then(
      ({ ConsoleDoor }) => new ConsoleDoor(this.site, (each) => this.admit(each)),
    );
    return (await this.console).answer(path, request, response);
  }

  private admit(request: IncomingMessage): Rights {
    try {
      return rightsOf(request, this.site.access);
    } catch (error) {
      throw new HttpError(401, messageOf(error));
    }
  }
}
