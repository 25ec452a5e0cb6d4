import { inspect } from 'node:util';
import { decode } from '../../src/wire/codec.ts';
import { readReplyFrame } from '../../src/wire/reply-frame.ts';
import { OUTCOME } from '../../src/wire/requests.ts';
import { renewalIn } from '../../src/wire/token.ts';
import type { Endpoint } from './network.ts';

/** Machines whose names begin so run clients. */
export const CLIENT_PREFIX = 'c';
export const ANALYTICS_PREFIX = 'a';
export const PEER_HEADER_BYTES = 17;

export function oneLine(value: unknown): string {
  return inspect(value, { depth: 12, breakLength: Infinity, compact: true, maxArrayLength: 40 });
}

export function isClient(machine: string): boolean {
  return machine.startsWith(CLIENT_PREFIX);
}

/** Analytics nodes answer clients, and are the members' clients themselves. */
function asks(machine: string, remote: string): boolean {
  return isClient(machine) || (machine.startsWith(ANALYTICS_PREFIX) && !isClient(remote));
}

export function isLiveHello(frame: Uint8Array): boolean {
  return Buffer.from(frame).includes('isLive');
}

/** Whether the next frame from this side holds replies: a node's first frame to a client is its greeting. */
export function sendsReplies(from: Endpoint): boolean {
  return asks(from.remote, from.machine) && from.framesSent > 0 && !from.other.isLive;
}

export function describeFrame(from: Endpoint, frame: Uint8Array): string {
  const content = sendsReplies(from) ? describeReplies(frame) : describeMessages(from, frame);
  return `${from.machine} sends frame ${from.framesSent} to ${from.remote}: ${content}`;
}

function describeMessages(from: Endpoint, frame: Uint8Array): string {
  if (renewalIn(frame) !== undefined) return 'a fresh token';
  if (asks(from.machine, from.remote) || from.other.isLive || from.framesSent === 0) return oneLine(decode(frame));
  if (frame.length === PEER_HEADER_BYTES) return 'an acknowledgement';
  try {
    return oneLine(decode(frame, PEER_HEADER_BYTES));
  } catch {
    return `a piece of a large parcel (${frame.length} bytes)`;
  }
}

function describeReplies(frame: Uint8Array): string {
  const parts: string[] = [];
  readReplyFrame(frame, {
    header: (epoch, stamp) => parts.push(`epoch ${epoch}, stamp ${stamp}`),
    reply(id, outcome, bytes, start, end) {
      const payload = outcome === OUTCOME.ok ? `(${end - start} bytes)` : oneLine(decode(bytes, start, end));
      parts.push(`request ${id} ${Object.keys(OUTCOME)[outcome]} ${payload}`);
    },
  });
  return parts.join('; ');
}
