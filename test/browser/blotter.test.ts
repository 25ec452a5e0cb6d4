import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { build } from 'esbuild';
import type { Browser, Page } from 'playwright-core';
import trading from '../../schema/trading.ts';
import { connect, type Grid } from '../../src/index.ts';
import { builtPackage, ROOT, startDev } from '../cli/built-package.ts';
import { type Program, runTypeScript, until } from '../support/processes.ts';
import { launchChromium, lowestContrast } from './chromium.ts';

const MARKUP = '<img src=x onerror="document.title=1"><b>&amp;</b>';

describe('firngrid/client', () => {
  it('bundles for a browser with nothing from Node, as does a schema that imports firngrid', async () => {
    const contents = "export * from 'firngrid/client'; export { defineSchema as define } from 'firngrid';";
    const stdin = { contents, resolveDir: builtPackage() };
    const { metafile, outputFiles } = await build({
      stdin,
      bundle: true,
      format: 'esm',
      minify: true,
      metafile: true,
      write: false,
    });
    const inputs = Object.keys(metafile.inputs).filter((path) => path !== '<stdin>');
    // The package's own files name the source of each of their parts.
    const foldersIn = (path) => readFileSync(path, 'utf8').match(/(?<=^\/\/ \S*src\/)[^/\n]+(?=\/)/gm) ?? [];
    const sources = inputs.flatMap((path) => /node_modules\/([^/]+)/.exec(path)?.[1] ?? foldersIn(path));
    expect([...new Set(sources)]).to.have.members([
      'base',
      'schema',
      'plan',
      'wire',
      'client',
      'browser',
      'immer',
      'msgpackr',
      'nanoid',
    ]);
    expect(outputFiles[0].text).not.to.match(/["']node:|\brequire\(/);
  });
});

describe('the blotter in Chromium', () => {
  let browser: Browser;
  let page: Page;
  let dev: Awaited<ReturnType<typeof startDev>>;
  let blotter: Program;
  let grid: Grid<typeof trading>;
  const complaints: string[] = [];

  before(async () => {
    const folder = join(builtPackage(), 'blotter');
    cpSync(join(ROOT, 'examples/blotter'), folder, { recursive: true });
    [dev, browser] = await Promise.all([startDev('--nodes', '3'), launchChromium()]);
    blotter = runTypeScript(join(folder, 'main.ts'), [], { FIRNGRID_URL: dev.url, PORT: '0', STEP_MS: '3600000' });
    const [origin] = await blotter.printed(/http:\S+(?=\n)/);
    grid = await connect(dev.url, { schema: trading });
    page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
    page.on('pageerror', (error) => complaints.push(error.message));
    await page.goto(origin);
    await page.waitForSelector('#status.live');
  });
  after(async () => {
    await Promise.all([browser?.close(), grid?.close()]);
    expect(await blotter?.end('SIGTERM'), blotter?.output).to.equal(0);
    await dev?.end('SIGTERM');
  });
  afterEach(() => expect(complaints).to.eql([]));

  const cellsOf = (body: string) =>
    page.$$eval(`#${body} tr`, (rows) => rows.map((row) => [...row.children].map(({ textContent }) => textContent!)));
  const shows = (what: string, holds: (trades: string[][]) => boolean) =>
    until(what, async () => holds(await cellsOf('trades')));
  const bookTrade = (id: number) =>
    grid.tables.trade.insert({
      id,
      bookId: 3,
      counterpartyId: 3,
      legs: [{ no: 1, instrumentId: 'USD-BOND-7Y', side: 'pay', notional: '9007199254740993.00' }],
    });

  it('shows the latest trades and their totals, legibly', async () => {
    expect((await cellsOf('trades')).map(([id]) => Number(id))).to.eql(Array.from({ length: 25 }, (_, at) => 40 - at));
    const [{ total }] = await grid.tables.leg.aggregate({ select: { total: { sum: 'notional' } } });
    const shown = (await cellsOf('exposure')).reduce(
      (sum, [, notional]) => sum + Number(notional.replaceAll(/\D/g, '')),
      0,
    );
    expect(shown).to.equal(Number(total));
    expect(await lowestContrast(page)).to.be.at.least(4.5);
    for (const width of [390, 1440]) {
      await page.setViewportSize({ width, height: 860 });
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).to.be.at.most(width);
    }
  });

  it("adds a new trade, and leaves the other rows' elements alone", async () => {
    const top = await page.$('#trades tr');
    await bookTrade(100);
    await shows('the new trade', ([first]) => first[0] === '100' && first[7] === '9,007,199,254,740,993 USD');
    expect(await top!.evaluate((row) => row === row.parentElement?.children[1])).to.equal(true);
  });

  it("follows a change to a counterparty's group, in the trades and the totals", async () => {
    await grid.tables.counterparty.update(0, { rating: 'CCC', name: 'Aspen Group' });
    await shows('the rating', (trades) => trades.every((row) => row[3].startsWith('Alder') === (row[4] === 'CCC')));
    await until('the name', async () => (await cellsOf('exposure'))[0][0] === 'Aspen Group');
  });

  it('writes from the page', async () => {
    await page.getByLabel('Cancel trade 100').click();
    await shows('the cancellation', ([first]) => first[8] === 'cancelled');
    expect((await grid.tables.trade.get(100))!.status).to.equal('cancelled');
  });

  it('shows markup as text, and a long text that starts with U+FEFF whole', async () => {
    const name = `\uFEFF${MARKUP.repeat(2)}`;
    await grid.tables.counterparty.update(3, { name });
    await grid.tables.book.update(3, { desk: MARKUP });
    await shows('the name', ([first]) => first[3] === name);
    await page.selectOption('#desk', { label: MARKUP });
    await shows(
      "that desk's trades",
      (trades) => trades.length > 0 && trades.every((row) => row[2] === 'Investment grade'),
    );
    expect(await page.locator('img, b').count()).to.equal(0);
  });

  it('carries on when the node of its first trade is killed', async () => {
    const { leader } = await grid.locate('trade', 100);
    process.kill((await grid.status()).nodes.find(({ id }) => id === leader)!.pid, 'SIGKILL');
    await page.waitForSelector('#status.resyncing');
    await grid.tables.trade.delete(100);
    await bookTrade(101);
    await shows('both writes', ([first, second]) => first[0] === '101' && second[0] !== '100');
    await page.waitForSelector('#status.live');
  });
});
