import { sum } from '../../base/sum.ts';

import { share } from './numbers.ts';
import { type Content, type Markup, markup } from './markup.ts';

/** A colour of the style sheet. */
export type Tone = 'blue' | 'sky' | 'amber' | 'violet' | 'green' | 'red' | 'grey';

/** Where a study's figure comes from. */
export type Badge = 'run' | 'computed' | 'simulated time';

export interface Headline {
  readonly label: string;
  readonly value: Content;
  readonly detail: string;
  readonly source?: Badge;
}

export interface Section {
  readonly id: string;
  readonly title: string;
  readonly body: Markup;
}

export function badge(source: Badge): Markup {
  return markup`<span class="badge ${source}">${source}</span>`;
}

export function figure(caption: Content, sources: readonly Badge[], body: Content): Markup {
  return markup`<figure><figcaption><span>${caption}</span>${sources.map(badge)}</figcaption>${body}</figure>\n`;
}

export function headlines(all: readonly Headline[]): Markup {
  const cards = all.map(
    ({ label, value, detail, source }) =>
      markup`<div><dt>${label}</dt><dd class="value">${value}</dd><dd><small>${detail}</small></dd>${source === undefined ? [] : markup`<dd>${badge(source)}</dd>`}</div>`,
  );
  return markup`<dl class="headlines">${cards}</dl>`;
}

export function warnings(lines: readonly string[]): Content {
  if (lines.length === 0) return [];
  return markup`<ul class="warnings" aria-label="Warnings">${lines.map((line) => markup`<li>${line}</li>`)}</ul>`;
}

export function legend(entries: readonly { readonly label: string; readonly tone: Tone }[]): Markup {
  const items = entries.map(({ label, tone }) => markup`<li><i class="${tone}"></i>${label}</li>`);
  return markup`<ul class="legend">${items}</ul>`;
}

/** The first `textColumns` are set to the left and wrap. A table too wide for the window scrolls by itself. */
export function table(
  headings: readonly Content[],
  rows: readonly (readonly Content[])[],
  textColumns: number = 1,
): Markup {
  const kindOf = (column: number): string => (column < textColumns ? 'text' : 'number');
  const head = headings.map((heading, column) => markup`<th scope="col" class="${kindOf(column)}">${heading}</th>`);
  const body = rows.map(
    (row) => markup`<tr>${row.map((cell, column) => markup`<td class="${kindOf(column)}">${cell}</td>`)}</tr>\n`,
  );
  return markup`<div class="scrolls" tabindex="0"><table><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table></div>`;
}

export function folded(summary: string, body: Content): Markup {
  return markup`<details><summary>${summary}</summary>${body}</details>`;
}

/** A figure over a bar of one or more parts, on a scale that ends at `whole`. */
export function barred(text: Content, whole: number, ...parts: readonly (readonly [number, Tone])[]): Markup {
  const widths = parts.map(([value]) => 100 * share(value, whole));
  const pieces = parts.map(
    ([, tone], at) =>
      markup`<rect class="${tone}" x="${sum(widths.slice(0, at))}%" width="${widths[at]}%" height="100%"/>`,
  );
  return markup`${text}<svg class="bar" aria-hidden="true">${pieces}</svg>`;
}
