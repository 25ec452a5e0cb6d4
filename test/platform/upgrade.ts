import { get } from 'node:http';
import type { Socket } from 'node:net';

/** Asks for a WebSocket by hand. Gives the bare TCP socket, or the HTTP status of the refusal. */
export function upgrade(url: string, extraHeaders: Record<string, string> = {}): Promise<Socket | number> {
  const headers = {
    connection: 'Upgrade',
    upgrade: 'websocket',
    'sec-websocket-version': '13',
    'sec-websocket-key': Buffer.alloc(16).toString('base64'),
    ...extraHeaders,
  };
  return new Promise((resolve, reject) => {
    get(url.replace('ws', 'http'), { headers, agent: false })
      .on('upgrade', (_response, socket) => resolve(socket.on('error', () => {})))
      .on('response', (response) => resolve(response.resume().statusCode!))
      .on('error', reject);
  });
}
