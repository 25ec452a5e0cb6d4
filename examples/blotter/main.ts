import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { build } from 'esbuild';
import { connect, GridError } from 'firngrid';
import trading from 'firngrid/schema/trading';
import { Market } from './market.ts';

const { FIRNGRID_URL: url = 'ws://127.0.0.1:7400', PORT: port = '3000', STEP_MS: stepMs = '300' } = process.env;
const here = import.meta.dirname;

const grid = await connect(url.split(','), { schema: trading });
const market = new Market(grid);
await market.open(40);

const { outputFiles } = await build({
  entryPoints: [join(here, 'page.ts')],
  bundle: true,
  format: 'esm',
  platform: 'browser',
  write: false,
  define: { NODE_URLS: JSON.stringify(url.split(',')) },
});
const files = new Map([
  ['/', ['text/html', await readFile(join(here, 'index.html'), 'utf8')]],
  ['/style.css', ['text/css', await readFile(join(here, 'style.css'), 'utf8')]],
  ['/page.js', ['text/javascript', outputFiles[0].text]],
]);

// It serves only the page's files. The page gets its rows from the nodes themselves.
const server = createServer((request, response) => {
  const [type, text] = files.get(request.url!) ?? [];
  if (text === undefined) response.writeHead(404).end();
  else response.writeHead(200, { 'content-type': `${type}; charset=utf-8` }).end(text);
}).listen(Number(port), '127.0.0.1', () => {
  console.log(`listening on http://127.0.0.1:${(server.address() as AddressInfo).port}`);
});

const stopping = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopping.abort());
while (await sleep(Number(stepMs), true, { signal: stopping.signal }).catch(() => false)) {
  await market.step().catch((error: unknown) => {
    if (!(error instanceof GridError)) throw error;
    console.error(error.message);
  });
}
server.close().closeAllConnections();
await grid.close();
