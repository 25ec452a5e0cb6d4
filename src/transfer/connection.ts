import { invalidOption } from '../base/options.ts';
import { gridLinks } from '../client/grid-links.ts';
import type { Link } from '../client/link/link.ts';

/** What `connect` or `openGrid` gave, whatever its schema. */
export interface AnyGrid {
  readonly tables: object;
  close(): Promise<void>;
}

export function linkOf(grid: AnyGrid): Link {
  const link = gridLinks.get(grid);
  if (link === undefined) throw invalidOption('expected a grid from connect or openGrid');
  return link;
}
