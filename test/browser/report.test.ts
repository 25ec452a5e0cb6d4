import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'chai';
import type { Browser, Page } from 'playwright-core';
import trading from '../../schema/trading.ts';
import { renderHtml } from '../../sim/report/html.ts';
import type { Findings } from '../../sim/study/findings.ts';
import { runStudy } from '../../sim/study/run-study.ts';
import { generateDataSet } from '../../src/forecast/generate.ts';
import { HOSTILE, madeUp, manyNames } from '../report/made-up.ts';
import { launchChromium, layoutFaults, lowestContrast } from './chromium.ts';

describe('the report in Chromium', () => {
  let browser: Browser;
  let folder: string;
  let page: Page;
  let requests: string[];
  let complaints: string[];
  let studied: Findings;

  before(async () => {
    folder = mkdtempSync(join(tmpdir(), 'firngrid-report-'));
    const dataSet = generateDataSet(trading.model, { seed: 1, facts: 2000 });
    const names = { schema: 'trading.ts', scenario: 'default', data: null };
    studied = await runStudy({ schema: trading, dataSet, names, nodes: 4, zones: 2, partitions: 32 });
    browser = await launchChromium();
  });
  after(async () => {
    await browser?.close();
    rmSync(folder, { recursive: true });
  });
  beforeEach(async () => {
    [requests, complaints] = [[], []];
    // The page's own policy is off, so that it cannot hide a request or a script.
    page = await browser.newPage({ bypassCSP: true, offline: true });
    page.on('request', (request) => requests.push(request.url()));
    page.on('console', (message) => complaints.push(message.text()));
  });
  afterEach(() => page.close());

  async function show(findings: Findings) {
    const path = join(folder, 'report.html');
    writeFileSync(path, renderHtml(findings));
    await page.goto(pathToFileURL(path).href);
    await page.$$eval('details', (all) => all.forEach((details) => (details.open = true)));
  }
  const rowsOf = (id: string) =>
    page.$$eval(`#${id} tbody tr`, (rows) =>
      rows.map((row) => [...row.children].map((cell) => cell.textContent).join('|')),
    );

  const shapes: Record<string, () => Findings> = {
    'a real study': () => studied,
    'one node and two tables': () => madeUp({ nodes: 1 }),
    'three nodes and awkward names': () => madeUp({ names: HOSTILE, copied: 1 }),
    '64 nodes in no zone': () => madeUp({ nodes: 64 }),
    '256 nodes and 40 tables': () => madeUp({ nodes: 256, zones: 3, names: manyNames(40) }),
  };
  for (const [name, findings] of Object.entries(shapes)) {
    it(`asks for nothing, and fits wide and narrow windows, with ${name}`, async () => {
      await show(findings());
      for (const width of [1280, 700, 340]) {
        await page.setViewportSize({ width, height: 800 });
        expect(await layoutFaults(page), `at ${width}`).to.deep.equal([]);
      }
      expect(requests).to.deep.equal([page.url()]);
      expect(complaints).to.deep.equal([]);
    });
  }

  it('would notice text that overflows or overlaps', async () => {
    await show(madeUp());
    await page.addStyleTag({ content: '.ticks span { left: 0 !important } h1 { margin-left: 2000px }' });
    expect((await layoutFaults(page)).join())
      .to.include('overlaps')
      .and.include('overflows')
      .and.include('wide');
  });

  it('is legible in light and in dark', async () => {
    await show(madeUp({ copied: 1 }));
    const backgrounds = new Set();
    for (const colorScheme of ['light', 'dark'] as const) {
      await page.emulateMedia({ colorScheme });
      expect(await lowestContrast(page), colorScheme).to.be.at.least(4.5);
      backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    }
    expect(backgrounds.size).to.equal(2);
  });

  it("shows the findings' figures in every section", async () => {
    await show(madeUp());
    expect(await page.locator('#answer .value').allTextContents()).to.deep.equal([
      '801.0 KiB',
      '10.0× less',
      '5.0× less',
      '3.6× less',
    ]);
    expect(await page.locator('.headlines .badge').allTextContents()).to.deep.equal([
      'run',
      'computed',
      'computed',
      'computed',
    ]);
    expect(await page.locator('#copies small').textContent()).to.include('256 partitions for 256 nodes');
    const wanted = {
      snowflake: ['sale|fact|1,000,000|||500.0 KiB', 'product|dimension|1,000|25%|321|501.0 KiB'],
      ring: ['n0|none|86|85', 'n1|none|85|86'],
      memory: ['n2|5,002|4,002|302|802.0 KiB'],
      copies: ['16 nodes|3.9 MiB|2.0 MiB|400.0 KiB|2.0× less|5.0× less|10.0× less', 'product|1,000|100|100|100|100'],
      strategies: [
        'Remote joinsNo copies: a join asks other nodes.|1000.0 KiB|5.25|0',
        '64 nodes|9.8 MiB|1000.0 KiB|4.9 MiB|2.9 MiB|1.4 MiB',
      ],
      skew: ['product|key product|4,321|3 (100%)'],
      messages: ['update product|50|1,234|2|5.5'],
      latency: ['update sale|0.61 ms|1.75 ms|12.5 ms'],
      timeline: ['2. lost product|3 s|', '4. healthy|5.5 s|2.5 s', 'no write was lostcompared product|passed'],
    };
    expect(await page.$$eval('section', (all) => all.map(({ id }) => id))).to.deep.equal([
      'answer',
      ...Object.keys(wanted),
    ]);
    for (const [id, rows] of Object.entries(wanted)) expect(await rowsOf(id), id).to.include.members(rows);
  });

  it('draws to scale', async () => {
    await show(madeUp({ nodes: 64 }));
    const boxesOf = (selector: string) =>
      page.$$eval(selector, (all: SVGGraphicsElement[]) =>
        all.map((shape) => shape.getBBox()).map(({ x, y, height }) => [x, y, height].map(Math.round)),
      );
    // The fullest node stacks 463, 300 and 100 KiB, and the emptiest leads 400.
    expect(await page.locator('#memory .levels span').first().textContent()).to.equal('1000.0 KiB');
    expect(await boxesOf('#memory .plot path:not(.rule)')).to.deep.equal([
      [0, 54, 46],
      [0, 24, 36],
      [0, 14, 16],
    ]);
    // On a scale of 200, 192 partitions are weakened and 128 unavailable, after a fault a fifth of the way in.
    expect((await boxesOf('#timeline polyline')).slice(1, 3)).to.deep.equal([
      [0, 4, 96],
      [0, 36, 64],
    ]);
    expect((await boxesOf('#timeline .event.red'))[0]).to.deep.equal([20, 0, 100]);
  });

  it('shows all of a real study, and says where each figure comes from', async () => {
    await show(studied);
    expect(await page.locator('.box b').allTextContents()).to.have.members(studied.tables.map(({ name }) => name));
    expect((await rowsOf('memory')).map((row) => Number(row.split('|')[3].replaceAll(',', '')))).to.deep.equal(
      studied.nodes.map(({ copies }) => copies),
    );
    expect(await rowsOf('latency')).to.have.length(studied.operations.length);
    expect(await page.locator('figure:not(:has(.badge.run, .badge.computed))').count()).to.equal(0);
    for (const id of ['latency', 'timeline'])
      expect(await page.locator(`#${id} figcaption`).first().textContent()).to.include('simulated');
  });

  it('keeps names and keys as text', async () => {
    await show(madeUp({ nodes: 16, names: HOSTILE }));
    expect(await page.title()).to.equal(`${HOSTILE[0]}.ts: a firngrid study`);
    expect(await page.locator('script, img, [onerror], [onmouseover]').count()).to.equal(0);
    expect(await page.locator('.box b').allTextContents()).to.have.members(HOSTILE);
    expect(await page.$$eval('.box', (all: HTMLElement[]) => all.map(({ title }) => title))).to.have.members(HOSTILE);
    expect(await rowsOf('skew')).to.deep.equal(HOSTILE.slice(1).map((name) => `${name}|key ${name}|4,321|16 (100%)`));
    expect(await rowsOf('copies')).to.include('__proto__|3,000|300|300|300|300');
  });
});
