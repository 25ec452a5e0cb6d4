import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import type { Browser, Page } from 'playwright-core';
import { generateShop } from '../../schema/shop-data.ts';
import shop from '../../schema/shop.ts';
import { connect, type Grid } from '../../src/index.ts';
import { createToken } from '../../src/platform/tokens.ts';
import { start, startDev } from '../cli/built-package.ts';
import { HOSTILE, HOSTILE_VALUES, hostileParts, hostileSchema, quoted, stockHostile } from '../monitoring/hostile.ts';
import { type Program, scratchFolder, until } from '../support/processes.ts';
import { launchChromium, layoutFaults, lowestContrast } from './chromium.ts';

const VIEWS = ['members', 'skew', 'tables', 'traffic', 'sql', 'why'];
const SIZE = { users: 3000, products: 4000, orders: 2000 };

describe('the console in Chromium', () => {
  let browser: Browser;
  let page: Page;
  let address: string;
  let requests: string[];
  let complaints: string[];

  before(async () => (browser = await launchChromium()));
  after(() => browser?.close());

  async function openPage(options: Parameters<Browser['newPage']>[0] = {}) {
    await page?.close();
    [requests, complaints] = [[], []];
    page = await browser.newPage(options);
    page.on('request', (request) => requests.push(request.url()));
    page.on('console', (message) => complaints.push(message.text()));
    page.on('pageerror', (error) => complaints.push(error.message));
  }
  beforeEach(() => openPage());
  afterEach(() => expect(requests.filter((url) => !url.startsWith(address))).to.deep.equal([]));

  async function show(view: string) {
    await page.goto(`${address}/console#${view}`);
    await page.locator(`nav a[href="#${view}"][aria-current]`).waitFor();
    await page.locator('#view > *').first().waitFor();
  }
  async function press(name: string) {
    await page.getByRole('button', { name }).click();
    await page.locator('#answer:not([aria-busy]) > *').first().waitFor();
    return page.locator('#answer').innerText();
  }
  async function runSql(text: string, button = 'Run') {
    await page.locator('textarea').fill(text);
    return press(button);
  }
  async function trace(table: string, firstKey: string, ...key: string[]) {
    await page.locator('select').selectOption(table);
    await page.getByLabel(firstKey, { exact: true }).waitFor();
    for (const [at, value] of key.entries()) await page.locator(`[name=key${at}]`).fill(value);
    return press('Trace');
  }
  const rowsOf = (caption: string) =>
    page
      .locator('figure', { hasText: caption })
      .locator('tbody tr')
      .evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent!)));
  const numberIn = (text: string) => Number(text.replaceAll(',', ''));

  describe('on a shop', () => {
    const data = generateShop(SIZE);
    let dev: Awaited<ReturnType<typeof startDev>>;
    let grid: Grid<typeof shop>;

    before(async () => {
      dev = await startDev('--partitions', '64');
      address = /the console is at (\S+)\/console/.exec(dev.output)![1];
      grid = await connect(dev.url, { schema: shop });
      for (const [table, rows] of Object.entries(data)) await (grid as unknown as Grid).tables[table].insertMany(rows);
    });
    after(async () => {
      await grid?.close();
      await dev?.end('SIGTERM');
    });

    it('draws every view within the window, legibly, and breaks no rule of its policy', async () => {
      for (const [width, colorScheme] of [
        [1280, 'light'],
        [380, 'dark'],
      ] as const) {
        await openPage({ viewport: { width, height: 800 }, colorScheme });
        for (const view of VIEWS) {
          await show(view);
          if (view === 'sql') await runSql('select * from product order by id limit 5');
          if (view === 'why') await trace('country', 'code', data.country[0].code);
          expect(await layoutFaults(page), `${view} at ${width}`).to.deep.equal([]);
          expect(await lowestContrast(page), view).to.be.at.least(4.5);
        }
        expect(complaints).to.deep.equal([]);
      }
    });

    it('lets no other script run, even one that gets into the page', async () => {
      await show('members');
      const outcome = await page.evaluate(async () => {
        const image = document.createElement('img');
        const attempts = [() => (document.body.innerHTML = '<b>'), () => image.setAttribute('onerror', 'void 0')];
        return attempts.map((attempt) => {
          try {
            return attempt() ?? 'allowed';
          } catch (error) {
            return (error as Error).name;
          }
        });
      });
      expect(outcome).to.deep.equal(['TypeError', 'TypeError']);
      const policy = (await fetch(`${address}/console`)).headers.get('content-security-policy');
      expect(policy)
        .to.include("default-src 'none'")
        .and.not.match(/unsafe|\*|http/);
    });

    it('shows the members, the skew and the copies that the data has', async () => {
      const { nodes } = await grid.status();
      await show('members');
      expect((await rowsOf('Memory for rows')).map(([node]) => node.slice(0, 10))).to.deep.equal(
        nodes.map(({ id }) => id),
      );
      expect(await page.locator('.ring path[d^=M]').count()).to.equal(6);

      await show('skew');
      const led = (await rowsOf('Rows that each node leads')).map((row) => numberIn(row[2]));
      expect(led.reduce((a, b) => a + b)).to.equal(Object.values(data).flat().length);

      await show('tables');
      const leaders = new Map<number, string | null>();
      for (const { userId, id } of data.order)
        if (!leaders.has(userId)) leaders.set(userId, (await grid.locate('order', { userId, id })).leader);
      const copies = new Set(data.line.map(({ userId, productId }) => `${leaders.get(userId)} ${productId}`)).size;
      const product = (await rowsOf('What each table takes')).find(([name]) => name === 'product')!;
      expect(product.slice(2, 4).map(numberIn)).to.deep.equal([SIZE.products, copies]);
      expect(product[4]).to.equal(`${Math.round((100 * copies) / (3 * SIZE.products))}%`);
      expect(product[5]).to.match(/^[1-9][\d.]+ [KM]iB$/);
      expect(await page.locator('.snowflake .box b').allTextContents()).to.have.members(Object.keys(data));
    });

    it('follows the traffic without being loaded again', async () => {
      await show('traffic');
      const rate = async () => numberIn(await page.locator('.headlines .value').first().innerText());
      await until('a rate of thousands', async () => {
        await Promise.all(Array.from({ length: 500 }, (_, id) => grid.tables.user.get(id)));
        return (await rate()) >= 1000;
      });
      expect(await page.locator('.headlines small').first().innerText()).to.match(
        /Median [\d.]+ ms, 99th percentile [\d.]+/,
      );
    });

    it('runs and explains SQL, and writes only when allowed to', async () => {
      await show('sql');
      const joined = 'select count(*) as n from line l join product p on p.id = l."productId"';
      await runSql(joined);
      expect(await rowsOf('1 row')).to.deep.equal([[String(data.line.length)]]);
      const plan = (await grid.sql<Record<string, string>>(`explain ${joined}`)).map((row) => row['QUERY PLAN']);
      expect(await runSql(joined, 'Explain')).to.include(plan.join('\n'));
      expect(await runSql('select * from "user"')).to.match(/3,000 rows in .*, of which the first 200/);
      expect(await runSql('select nothing', 'Explain')).to.match(/Error 42703, at character 8/);

      const rename = `update country set name = 'Renamed'`;
      const renamed = () => grid.tables.country.count({ where: { name: 'Renamed' } });
      expect(await runSql(rename)).to.include('read-only');
      await page.getByLabel('Allow writes').check();
      expect(await runSql(`select 1; ${rename}`, 'Explain')).to.include('one statement');
      expect(await runSql(`begin; ${rename}`)).to.include('rolled back');
      await runSql(rename, 'Explain');
      expect(await renamed()).to.equal(0);
      expect(await runSql(rename)).to.include(`UPDATE ${data.country.length}`);
      expect(await renamed()).to.equal(data.country.length);
    });

    it('shows the path from a fact to a row, and says when there is no such row', async () => {
      await show('why');
      const sold = data.line[0];
      const { supplierId } = data.product[sold.productId - 1];
      const { leader } = await grid.locate('order', { userId: sold.userId, id: sold.orderId });
      await trace('supplier', 'id', String(supplierId));
      const steps = await page.locator('figure', { hasText: leader! }).locator('.step').allInnerTexts();
      const [userId, orderId, no] = steps[0].match(/\d+/g)!.map(Number);
      const line = await grid.tables.line.get({ userId, orderId, no }, { with: { product: true } });
      expect(steps.slice(1)).to.deep.equal([`product ${line!.productId}`, `supplier ${supplierId}`]);
      expect(line!.product.supplierId).to.equal(supplierId);

      expect(await trace('supplier', 'id', '99999999')).to.include('No node has supplier 99999999');
      expect(await trace('supplier', 'id', 'seven')).to.include('invalid input');
      expect(await trace('line', 'no', ...[userId, orderId, no].map(String))).to.match(
        /stored on 2 nodes[^]*leads partition/,
      );
    });

    it('shows that a member has gone, and that its own node has', async () => {
      await show('members');
      process.kill(dev.pids[2], 'SIGKILL');
      await until('two members', async () => (await rowsOf('Memory for rows')).length === 2);
      process.kill(dev.pids[0], 'SIGKILL');
      await page.getByText('This node does not answer').waitFor();
    });
  });

  describe('on a node with a secret and hostile names', () => {
    const secret = 'a secret that is long enough to sign, naïvely';
    let node: Program;

    before(async () => {
      const folder = scratchFolder();
      writeFileSync(join(folder, 'secret'), secret);
      const flags = ['--memory', '--port=0', '--partitions=4', `--zone=${HOSTILE[0]}`];
      node = start(['node', '--coordinator', folder, '--secret-file', join(folder, 'secret'), ...flags]);
      const [, url] = await node.printed(/ready at (\S+) /);
      address = url.replace('ws', 'http');
      const grid = await connect(url, { schema: hostileSchema, token: secret });
      await stockHostile(grid as Grid).finally(() => grid.close());
    });
    after(() => node?.end());

    async function enter(token: string) {
      await page.getByLabel('A token').fill(token);
      await page.getByRole('button', { name: 'Open' }).click();
    }

    it('asks for a token, says what is wrong with one, and puts it in no address', async () => {
      await page.goto(address);
      await enter('wrong');
      await page.getByText("not the cluster's secret").waitFor();
      await enter(createToken({ secret, read: [HOSTILE[0]] }));
      await page.getByText('lacks the monitor right').waitFor();
      await enter(secret);
      await page.getByText('Healthy', { exact: true }).waitFor();
      expect(requests.join()).not.to.match(/secret|wrong|eyJ/);
    });

    it('keeps names and values as text in every view, with its policy off', async () => {
      await openPage({ bypassCSP: true });
      await page.goto(address);
      await enter(secret);
      const shown = async () => {
        expect(await page.locator('#view').locator('img, script, [onfocus], [onerror]').count()).to.equal(0);
        expect(await page.evaluate('globalThis.pwned')).to.equal(undefined);
        return page.locator('#view bdi').allTextContents();
      };
      await show('members');
      expect(await shown()).to.include(HOSTILE[0]);
      await show('tables');
      expect(await shown()).to.include.members(HOSTILE);

      await show('sql');
      const { table, key } = hostileParts[2];
      await runSql(`select ${quoted(key)} from ${quoted(table)}`);
      const printed = HOSTILE_VALUES.filter((value) => !value.includes('\n'));
      expect(await shown()).to.include.members([key, ...printed]);
      expect(await runSql(`select * from ${quoted(`${HOSTILE[0]}?`)}`)).to.include('<img src=x');
      await shown();

      await show('why');
      const last = hostileParts.at(-1)!;
      await trace(last.table, last.key, HOSTILE[1]);
      expect(await page.locator('.step b').allTextContents()).to.deep.equal(HOSTILE);
      await shown();
      expect(await layoutFaults(page)).to.deep.equal([]);
    });
  });
});
