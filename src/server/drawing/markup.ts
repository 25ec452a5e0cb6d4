import { printable } from '../../base/format.ts';

/** HTML that is ready to send. Any plain string is text, and is escaped on its way in. */
export interface Markup {
  readonly source: string;
}

export type Content = Markup | string | number | readonly Content[];

export function markup(literals: TemplateStringsArray, ...values: readonly Content[]): Markup {
  return { source: literals.reduce((source, literal, at) => source + sourceOf(values[at - 1]) + literal) };
}

function sourceOf(content: Content): string {
  // Bare numbers are coordinates. Figures for the reader arrive as text.
  if (typeof content === 'number') return String(Math.round(content * 1000) / 1000);
  if (typeof content === 'string') return printable(content).replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
  return 'source' in content ? content.source : content.map(sourceOf).join('');
}

/** A user's name or value, kept from reordering the text around it. Only a very long word may break anywhere. */
export function named(name: string): Markup {
  return /\S{24}/.test(name) ? markup`<bdi class="long">${name}</bdi>` : markup`<bdi>${name}</bdi>`;
}
