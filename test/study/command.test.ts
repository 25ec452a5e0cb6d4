import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import type { Findings } from '../../sim/study/findings.ts';
import { builtPackage, ROOT, run, succeed } from '../cli/built-package.ts';
import { runTypeScript } from '../support/processes.ts';

describe('studies in the built package', () => {
  let folder: string;
  let study: string[];
  before(() => {
    cpSync(join(ROOT, 'examples'), (folder = join(builtPackage(), 'studies')), { recursive: true });
    study = ['sim', '--schema', join(builtPackage(), 'dist/schema/trading.js'), '--partitions', '24'];
  });

  it('runs the example scenario on generated rows, and writes a report', async () => {
    const [scenario, report] = ['lose-a-zone.scenario.ts', 'report.html'].map((name) => join(folder, name));
    const shape = ['--nodes', '6', '--zones', '3', '--rows', '700,book=40', '--unused', '0.5,book=0.25'];
    const output = await succeed([...study, ...shape, '--scenario', scenario, '--report', report, '--json']);
    const { tables, timeline } = JSON.parse(output) as Findings;
    expect(tables.find(({ name }) => name === 'book')).to.include({ rows: 40, connectedRows: 30 });
    expect(timeline.events.filter(({ kind }) => kind === 'recovered').length).to.be.at.least(4);
    expect(readFileSync(report, 'utf8')).to.include('zone1 loses power');
  });

  it('exits with 1 when a promise broke', async () => {
    const scenario = join(folder, 'reckless.js');
    writeFileSync(scenario, 'export default async (study) => { await study.load(); study.crash(); };');
    const { code, stdout } = await run([...study, '--rows', '100', '--backups', '0', '--scenario', scenario]);
    expect([code, stdout.includes('no acknowledged write was lost')]).to.eql([1, true]);
  });

  it('refuses mistaken options', async () => {
    const mistakes: [string[], string][] = [
      [['sim', '--zones', '3'], '--zones needs --schema'],
      [[...study, '--unused', 'most'], "not 'most'"],
      [[...study, '--rows', 'trad=5'], 'no table'],
      [[...study, '--nodes', '5000'], 'nodes must be a whole number from 1 to 1024'],
    ];
    for (const [args, message] of mistakes) {
      const { code, stderr } = await run(args);
      expect(stderr).to.include(message);
      expect(code).to.equal(1);
    }
  });

  it('passes the example test of firngrid/sim', async () => {
    const program = runTypeScript(join(folder, 'failover.test.ts'), []);
    expect(await program.exited, program.output).to.equal(0);
    expect(program.output).to.match(/pass 3/);
  });
});
