import type { Link } from '../link/link.ts';

/** By their ordinary links, the analytics links of the grids that were opened with `reads: 'analytics'`. */
export const analyticsLinks: WeakMap<Link, Link> = new WeakMap();

/** Where a grid's reads outside transactions go. */
export function readingLink(link: Link): Link {
  return analyticsLinks.get(link) ?? link;
}
