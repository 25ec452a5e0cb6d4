import { GridError } from '../../src/base/errors.ts';
import type { Host } from '../../src/base/host.ts';
import { failureError } from '../../src/client/link/call-error.ts';
import { realHost } from '../../src/platform/host.ts';
import { decode, encode } from '../../src/wire/codec.ts';
import { readReplyFrame } from '../../src/wire/reply-frame.ts';
import { ASK, type Failure, type Greeting, OUTCOME, WIRE_VERSION } from '../../src/wire/requests.ts';

/** A client that sends just what it is told to, as a faulty one might. Closing the node closes it. */
export async function rawClient(url: string, token: string | undefined, hello: object = {}, host: Host = realHost) {
  const waiting = new Map<number, (answer: unknown) => void>();
  let greet: ((greeting: Greeting) => void) | undefined;
  let onClosed!: () => void;
  const closed = new Promise<void>((resolve) => (onClosed = resolve));
  const socket = host.network.dial(url, {
    opened: () =>
      socket.send(encode({ wire: WIRE_VERSION, token: token ?? null, role: 'client', client: 'raw', ...hello })),
    closed: () => onClosed(),
    frame(frame) {
      if (greet !== undefined) return greet(decode(frame) as Greeting);
      readReplyFrame(frame, {
        header() {},
        reply(id, outcome, bytes, start, end) {
          const payload = () => decode(bytes, start, end);
          if (outcome === OUTCOME.failed) waiting.get(id)?.(failureError(payload() as Failure));
          else if (outcome === OUTCOME.ok) waiting.get(id)?.(payload);
          else waiting.get(id)?.(new GridError('UNAVAILABLE', String(payload())));
        },
      });
    },
  });
  const greeting = await new Promise<Greeting>((resolve) => (greet = resolve));
  greet = undefined;
  if ('failure' in greeting) throw failureError(greeting.failure);
  let ids = 0;
  let writes = 0;
  const send = (request: unknown[], floor = 0) => socket.send(encode([greeting.map.epoch, 0, floor, [request]]));
  const answerTo = async (id: number) => {
    const answer = await new Promise((resolve) => waiting.set(id, resolve));
    if (answer instanceof GridError) throw answer;
    return (answer as () => unknown)();
  };
  const ask = (kind: number, ...rest: unknown[]) => (send([kind, ++ids, ...rest]), answerTo(ids));
  const write = (partition: number, mutation: unknown, key?: string) =>
    ask(ASK.write, ++writes, partition, mutation, key);
  return { map: greeting.map, socket, closed, send, answerTo, ask, write };
}
