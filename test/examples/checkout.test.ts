import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { connect } from '../../src/index.ts';
import { builtPackage, ROOT, run, startDev } from '../cli/built-package.ts';
import { runTypeScript, scratchFolder } from '../support/processes.ts';

const LATE = `
  const { defineSchema, fact, procedure, t } = await import('firngrid');
  const schema = defineSchema({ parcelUse: fact({ columns: { limitGrams: t.int() }, key: ['limitGrams'] }) });
  export const late = procedure(schema, 'parcelUse', ({ parcelUse }, key) => void setTimeout(() => parcelUse.delete(key)));`;

describe('the checkout example', () => {
  let folder: string;
  before(() => {
    mkdirSync((folder = join(builtPackage(), 'checkout')));
    cpSync(join(ROOT, 'examples/checkout'), folder, { recursive: true });
    writeFileSync(join(folder, 'late.mjs'), LATE);
  });

  async function runMain(url) {
    const program = runTypeScript(join(folder, 'main.ts'), [], { FIRNGRID_URL: url, FORCE_COLOR: '0' });
    expect(await program.exited, program.output).to.equal(0);
    expect(program.output.replaceAll(/\s+/g, ' ')).to.equal(
      [
        '{ no: 1, total: 43200, balance: 16800 }',
        '{ no: 1, total: 9000, balance: 51000 }',
        'procedure checkout: the account is 26400 cents short',
        '[ { limitGrams: 1000, parcels: 1, percentFull: 60 },',
        '{ limitGrams: 3000, parcels: 1, percentFull: 83 },',
        '{ limitGrams: 5000, parcels: 2, percentFull: 70 } ] ',
      ].join(' '),
    );
  }

  it('runs in one process', () => runMain(undefined));

  it('runs on nodes that load TypeScript and JavaScript, and outlive a late use of their tables', async () => {
    const dev = await startDev(
      '--nodes',
      '2',
      '--module',
      join(folder, 'code.ts'),
      '--module',
      join(folder, 'late.mjs'),
    );
    try {
      await runMain(dev.url);
      await using grid = await connect(dev.url);
      await grid.module().procedures.late(1000);
      await dev.printed(/used after it had returned/);
      expect(await grid.tables.account.get(1)).to.eql({ customerId: 1, balance: 16_800, orderCount: 1 });
      expect(await grid.tables.parcelUse.count()).to.equal(3);
      expect((await grid.status()).nodes.map(({ pid }) => pid)).to.have.members(dev.pids);
    } finally {
      await dev.end('SIGTERM');
    }
  });

  it('does not start a node whose module cannot be loaded', async () => {
    const broken = join(folder, 'broken.js');
    writeFileSync(broken, 'export const = ;');
    const { code, stderr } = await run([
      'node',
      '--port',
      '0',
      '--memory',
      '--coordinator',
      scratchFolder(),
      '--module',
      broken,
    ]);
    expect([code, stderr.includes(broken)], stderr).to.eql([1, true]);
  });
});
