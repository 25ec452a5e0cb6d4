import type { IncomingMessage, ServerResponse } from 'node:http';
import { bearerToken } from '../../platform/bearer.ts';
import type { Site } from '../../platform/observer.ts';
import { HttpError, reply } from '../monitoring/reply.ts';
import { CONSOLE_LIMITS } from './limits.ts';
import { FILES, fragmentOf, VIEWS } from './page.ts';
import { Visits } from './visits.ts';

/** Serves the console's files to anyone, and its views to those whose token the node admits. */
export class ConsoleDoor {
  private readonly visits: Visits;
  private readonly admit: (request: IncomingMessage) => unknown;
  private drawing: number = 0;

  constructor(site: Site, admit: ConsoleDoor['admit']) {
    this.visits = new Visits(site);
    this.admit = admit;
  }

  async answer(path: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const file = FILES.get(path);
    if (file !== undefined) return reply(response, 200, ...file);
    if (path === '/console/') return void response.writeHead(308, { location: '../console' }).end();
    const view = VIEWS.find(({ id }) => path === `/console/${id}`);
    if (view === undefined) throw new HttpError(404, 'there is no such page');
    this.admit(request);
    // No other page can send this header, not even one on loopback, since the node answers no preflight.
    if (request.method !== 'POST' || request.headers['x-firngrid-console'] === undefined)
      throw new HttpError(400, "only the console's own page asks for its views");
    if (this.drawing >= CONSOLE_LIMITS.requests)
      throw new HttpError(429, `the console is busy with ${CONSOLE_LIMITS.requests} requests; try again`);

    const gone = new AbortController();
    response.once('close', () => gone.abort());
    this.drawing++;
    try {
      const form = await readForm(request);
      const visit = await this.visits.begin(bearerToken(request) ?? undefined);
      reply(response, 200, 'text/html', fragmentOf(await view.draw(visit, form, gone.signal)));
    } finally {
      this.drawing--;
    }
  }
}

async function readForm(request: IncomingMessage): Promise<URLSearchParams> {
  const length = Number(request.headers['content-length'] ?? NaN);
  if (Number.isNaN(length)) throw new HttpError(411, 'the request must give its length');
  if (length > CONSOLE_LIMITS.formBytes)
    throw new HttpError(413, `the console takes at most ${CONSOLE_LIMITS.formBytes} bytes in a request`);
  const late = setTimeout(() => request.destroy(), CONSOLE_LIMITS.formMs);
  try {
    return new URLSearchParams(Buffer.concat(await request.toArray()).toString());
  } finally {
    clearTimeout(late);
  }
}
