import { type Markup, markup, named } from '../../src/server/drawing/markup.ts';
import { badge, headlines, type Section, warnings } from '../../src/server/drawing/parts.ts';
import { drawRing } from '../../src/server/drawing/ring.ts';
import { STYLE } from '../../src/server/drawing/style.ts';
import type { Findings } from '../study/findings.ts';
import { memorySection, skewSection } from './memory.ts';
import { latencySection, messagesSection } from './operations.ts';
import { snowflakeSection } from './snowflake.ts';
import { copiesSection, strategiesSection } from './strategies.ts';
import { timelineSection } from './timeline.ts';
import { describeScenario, describeSetup, headlinesOf, warningsOf } from './verdict.ts';

const SECTIONS: readonly ((findings: Findings) => Section)[] = [
  snowflakeSection,
  ringSection,
  memorySection,
  copiesSection,
  strategiesSection,
  skewSection,
  messagesSection,
  latencySection,
  timelineSection,
];

/** One page that needs no other file and no script. The same findings give the same bytes. */
export function renderHtml(findings: Findings): string {
  const sections = SECTIONS.map((section) => section(findings));
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${findings.setup.schema}: a firngrid study</title>
<style>${STYLE}</style>
</head>
<body>
<header><p>A firngrid study</p><h1>${named(findings.setup.schema)}</h1><p>${describeSetup(findings)}</p></header>
<main>
${answer(findings)}
<nav>${sections.map(({ id, title }) => markup`<a href="#${id}">${title}</a>`)}</nav>
${sections.map(({ id, title, body }) => markup`<section id="${id}"><h2>${title}</h2>\n${body}</section>\n`)}
</main>
</body>
</html>
`.source;
}

function ringSection({ nodes, partitions }: Findings): Section {
  const holders = partitions.map(({ leader, backups }) => [leader, ...backups]);
  return { id: 'ring', title: 'The ring', body: drawRing(nodes, holders, ['run']) };
}

function answer(findings: Findings): Markup {
  return markup`<section id="answer" aria-label="What this schema costs and saves">${headlines(headlinesOf(findings))}
${warnings(warningsOf(findings))}
<p>The scenario: ${describeScenario(findings)}</p>
<small>${badge('run')} was measured on the real node code, in the simulator. ${badge('computed')} was worked out from the data. ${badge('simulated time')} counts the network and timers, but no processor time.</small></section>`;
}
