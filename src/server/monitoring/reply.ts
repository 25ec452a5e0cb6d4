import type { ServerResponse } from 'node:http';
import { GridError, messageOf } from '../../base/errors.ts';

/** Nothing may load, run or be sent but the console's own files and requests, and no page may frame it. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  'trusted-types firngrid',
].join('; ');

const HEADERS = {
  'content-security-policy': POLICY,
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
} as const;

/** A refusal that has a status of its own. */
export class HttpError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function reply(response: ServerResponse, status: number, type: string, body: string): void {
  const contentType = type.includes('charset') ? type : `${type}; charset=utf-8`;
  response.writeHead(status, { ...HEADERS, 'content-type': contentType }).end(body);
}

export function replyFailure(response: ServerResponse, error: unknown): void {
  const status = statusOf(error);
  if (status === 401) response.setHeader('www-authenticate', 'Bearer');
  reply(response, status, 'text/plain', `${messageOf(error)}\n`);
}

export function statusOf(error: unknown): number {
  if (error instanceof HttpError) return error.status;
  if (!(error instanceof GridError)) return 500;
  return error.code === 'UNAUTHORIZED' ? 403 : error.retryable ? 503 : 400;
}
