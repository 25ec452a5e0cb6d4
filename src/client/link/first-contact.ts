import { GridError, messageOf } from '../../base/errors.ts';
import type { Cancel, Host } from '../../base/host.ts';
import type { Hello } from '../../wire/requests.ts';
import { shakeHands, type Greeted, type Setback } from './handshake.ts';

const STARTING_NODE_RETRY_MS = 100;

/**
 * Dials every seed at once and gives the first greeting to `adopt`, before the socket can have another event.
 * It fails as soon as every seed has, and waits only for a seed that is silent or says that it is still starting.
 */
export function firstContact<T>(
  host: Host,
  seeds: readonly string[],
  hello: Hello,
  timeoutMs: number,
  adopt: (greeted: Greeted) => T | Promise<T>,
): Promise<T> {
  const { clock } = host;
  const deadline = clock.monotonic() + timeoutMs;
  const pending = new Map<string, Cancel>();
  const errors: GridError[] = [];

  return new Promise((resolve, reject) => {
    for (const url of seeds) dial(url);

    function dial(url: string): void {
      const events = {
        greeted: (greeted: Greeted) => {
          pending.delete(url);
          for (const cancel of pending.values()) cancel();
          resolve(adopt(greeted));
        },
        failed: (cause: Setback) => failed(url, cause),
      };
      try {
        pending.set(url, shakeHands(host, url, hello, Math.max(deadline - clock.monotonic(), 1), events));
      } catch (error) {
        giveUp(url, new GridError('INVALID_QUERY', `${url}: ${messageOf(error)}`));
      }
    }

    function failed(url: string, { kind, error }: Setback): void {
      const starting = kind === 'answer' && error.retryable;
      if (!starting || clock.monotonic() + STARTING_NODE_RETRY_MS >= deadline) return giveUp(url, error);
      const cancel = clock.after(STARTING_NODE_RETRY_MS, () => dial(url));
      pending.set(url, cancel);
    }

    function giveUp(url: string, error: GridError): void {
      pending.delete(url);
      if (errors.push(error) < seeds.length) return;
      const code = errors.find(({ retryable }) => !retryable)?.code ?? 'UNAVAILABLE';
      reject(new GridError(code, `cannot connect to a firngrid cluster: ${errors.map(messageOf).join('; ')}`));
    }
  });
}
