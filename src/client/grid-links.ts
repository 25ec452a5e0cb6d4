import type { Link } from './link/link.ts';

/** Each open grid's link, for operations that load on demand and so are no methods of the grid. */
export const gridLinks: WeakMap<object, Link> = new WeakMap();
