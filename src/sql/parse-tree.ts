import type { Node } from 'libpg-query';

/** The parser leaves out empty strings, as it does zero and false. */
export function stringsOf(nodes: readonly Node[] = []): string[] {
  return nodes.map((node) => ('String' in node ? (node.String.sval ?? '') : ''));
}

/** A name without its schema. */
export function lastName(nodes: readonly Node[] | undefined): string {
  return stringsOf(nodes).at(-1) ?? '';
}
