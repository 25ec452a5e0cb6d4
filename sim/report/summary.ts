import { printable, tabulate } from '../../src/base/format.ts';
import type { Findings } from '../study/findings.ts';
import { describeScenario, describeSetup, headlinesOf, warningsOf } from './verdict.ts';

/** The report's opening, as lines for a terminal. */
export function renderSummary(findings: Findings): string[] {
  const headlines = headlinesOf(findings).map(({ label, value, detail, source }) => [label, value, source, detail]);
  return [
    `${findings.setup.schema}: ${describeSetup(findings)}`,
    '',
    ...tabulate(headlines, Infinity),
    '',
    `Scenario (run): ${describeScenario(findings)}`,
    ...warningsOf(findings).map((warning) => `Warning: ${warning}`),
  ].map(printable);
}
