import { expect } from 'chai';
import { renderHtml } from '../../sim/report/html.ts';
import { renderSummary } from '../../sim/report/summary.ts';
import { madeUp, manyNames } from './made-up.ts';

const textOf = (findings) => renderSummary(findings).join('\n').replace(/ +/g, ' ');
const warningsOf = (findings) => renderSummary(findings).filter((line) => line.startsWith('Warning'));

describe("a study's summary", () => {
  it('gives cost and savings, each with its source, and no warning when all is well', () => {
    expect(textOf(madeUp()).split('\n')).to.deep.equal([
      'sale.ts: 1,001,000 rows from product on 3 simulated nodes, 1 backup, seed 7',
      '',
      'Memory on the mean node 801.0 KiB run 12% of it copies; the fullest node has 802.0 KiB',
      'Copies against full replication 10.0× less computed 400.0 KiB a node against 3.9 MiB',
      'Copies against ODC’s rule 5.0× less computed 400.0 KiB a node against 2.0 MiB',
      'All rows against full replication 3.6× less computed 1.4 MiB a node against 4.9 MiB',
      '',
      'Scenario (run): 1 fault in 11 s of simulated time; the longest recovery took 2.5 s; 4 of 1,014 calls failed; 1 of 1 check passed.',
    ]);
  });

  it('shows a loss as plainly as a saving', () => {
    const findings = madeUp({ copied: 1.5 });
    expect(textOf(findings)).to.include('Copies against full replication 1.50× more');
    expect(warningsOf(findings).join()).to.include('saves little').and.include('150%');
  });

  it('puts a failed check before other warnings', () => {
    const checks = [{ promise: 'no write was lost', kept: false, detail: '3 are missing' }];
    const warnings = warningsOf({ ...madeUp({ copied: 0.9 }), checks });
    expect(warnings[0]).to.include('no write was lost').and.include('3 are missing');
    expect(warnings[1]).to.include('saves little');
  });

  it('warns of partitions left unavailable, uneven memory, idle nodes and hot rows', () => {
    const findings = madeUp({ nodes: 300 });
    const nodes = findings.nodes.with(5, { ...findings.nodes[5], ledBytes: 2 ** 22 });
    const timeline = { ...findings.timeline, samples: findings.timeline.samples.slice(0, 25) };
    expect(warningsOf({ ...findings, nodes, timeline }).join())
      .to.include('128 of 256 partitions unavailable')
      .and.include('n5 holds 4.7 times the mean')
      .and.include('44 of the 300 nodes')
      .and.include('product key product waits for 300');
  });

  it('keeps control characters in names away from the terminal', () => {
    const lines = renderSummary(madeUp({ nodes: 16, names: ['a\u001b[2J', 'b\nWarning: forged'] }));
    expect(lines.join(''))
      .to.include('a\\u001b[2J')
      .and.not.match(/\p{Cc}/u);
  });
});

describe("a study's page", () => {
  it('is the same for the same findings, also after a trip through JSON', () => {
    const findings = madeUp({ nodes: 256, zones: 3, names: manyNames(40) });
    expect(renderHtml(JSON.parse(JSON.stringify(findings)))).to.equal(renderHtml(findings));
  });

  it('has no broken figure when every count is zero and every list that can be is empty', () => {
    const zeroed = JSON.parse(JSON.stringify(madeUp({ nodes: 1 })), (key, value) =>
      typeof value === 'number' && key !== 'nodes' ? 0 : value,
    );
    const timeline = { durationMs: 0, events: [], samples: [] };
    for (const findings of [zeroed, { ...zeroed, hotRows: [], operations: [], checks: [], timeline }])
      expect(renderHtml(findings) + textOf(findings)).to.not.match(/NaN|Infinity|∞|undefined/);
  });
});
