import type { IncomingMessage, RequestListener } from 'node:http';
import { json } from 'node:stream/consumers';
import { GridError, type ErrorCode } from 'firngrid';

export type Reply = readonly [status: number, body?: unknown];

export interface Call {
  /** The numbers in the path. */
  readonly ids: readonly number[];
  readonly query: URLSearchParams;
  readonly body: () => Promise<unknown>;
}

/** By method and path, with `:id` for each number. */
export type Routes = Readonly<Record<string, (call: Call) => Promise<Reply>>>;

export class HttpError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

const MOST_BODY_BYTES = 64 * 1024;
const NUMBER_IN_PATH = /(?<=\/)\d+(?=\/|$)/g;
const STATUS: Readonly<Partial<Record<ErrorCode, number>>> = {
  INVALID_ROW: 400,
  INVALID_QUERY: 400,
  NOT_FOUND: 404,
  DUPLICATE_KEY: 409,
  STILL_REFERENCED: 409,
  PRECONDITION_FAILED: 409,
  CONFLICT: 409,
  LIMIT_EXCEEDED: 413,
  MISSING_REFERENCE: 422,
  CHECK_FAILED: 422,
  OUT_OF_MEMORY: 503,
  UNAVAILABLE: 503,
  OUTCOME_UNKNOWN: 504,
};

export function listener(routes: Routes): RequestListener {
  return (request, response) => {
    void route(routes, request)
      .catch(failure)
      .then(([status, body]) =>
        response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body)),
      );
  };
}

async function route(routes: Routes, request: IncomingMessage): Promise<Reply> {
  const { pathname, searchParams } = new URL(`http://localhost${request.url}`);
  const handle = routes[`${request.method} ${pathname.replace(NUMBER_IN_PATH, ':id')}`];
  if (handle === undefined) throw new HttpError(404, 'no such route');
  const ids = (pathname.match(NUMBER_IN_PATH) ?? []).map(Number);
  return handle({ ids, query: searchParams, body: () => readBody(request) });
}

async function readBody(request: IncomingMessage): Promise<unknown> {
  const length = request.headers['content-length'];
  if (length === undefined) throw new HttpError(411, 'the body needs a content-length');
  if (Number(length) > MOST_BODY_BYTES) throw new HttpError(413, `the body is over ${MOST_BODY_BYTES} bytes`);
  return json(request).catch(() => Promise.reject(new HttpError(400, 'the body is not JSON')));
}

function failure(error: unknown): Reply {
  if (error instanceof HttpError) return [error.status, { error: error.message }];
  if (error instanceof GridError) {
    return [STATUS[error.code] ?? 500, { error: error.message, code: error.code, retryable: error.retryable }];
  }
  console.error(error);
  return [500, { error: 'internal error' }];
}
