import type { Cancel, Host, Socket, SocketEvents } from '../base/host.ts';

function dial(url: string, events: SocketEvents & { opened(): void }): Socket {
  const webSocket = new WebSocket(url);
  let isOver = false;
  const close = (): void => {
    isOver = true;
    webSocket.close();
  };
  const end = (detail: string): void => {
    if (isOver) return;
    close();
    // A browser does not tell a page why a connection failed.
    events.closed({ refused: false, detail });
  };
  webSocket.binaryType = 'arraybuffer';
  webSocket.addEventListener('open', () => events.opened());
  webSocket.addEventListener('close', ({ code }) => end(`the connection closed with code ${code}`));
  webSocket.addEventListener('error', () => end('the connection failed'));
  webSocket.addEventListener('message', ({ data }) => {
    if (!(data instanceof ArrayBuffer)) end('the other side sent a text frame');
    else if (!isOver) events.frame(new Uint8Array(data));
  });
  return {
    send(frame: Uint8Array): void {
      if (webSocket.readyState === WebSocket.OPEN) webSocket.send(frame);
    },
    get backlogBytes(): number {
      return webSocket.bufferedAmount;
    },
    close,
  };
}

export const browserHost: Host = {
  clock: {
    now: (): number => Date.now(),
    monotonic: (): number => performance.now(),
    after(delayMs: number, task: () => void): Cancel {
      const timer = setTimeout(task, delayMs);
      return (): void => clearTimeout(timer);
    },
    defer: (task): void => queueMicrotask(task),
    yieldThen: (task): void => void setTimeout(task),
  },
  random: { fraction: Math.random, bytes: (count): Uint8Array => crypto.getRandomValues(new Uint8Array(count)) },
  network: { dial },
};
