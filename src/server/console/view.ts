import type { Grid, Status } from '../../client/api.ts';
import type { SchemaModel } from '../../schema/model.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import type { InspectOrder } from '../../wire/inspect.ts';
import { type Content, markup, named } from '../drawing/markup.ts';
import { warnings } from '../drawing/parts.ts';

/** The cluster as one visitor's token may see it. */
export interface Visit {
  /** The id of the node that serves the console. */
  readonly here: string;
  readonly map: ClusterMap;
  /** With the positions that nodes use. Undefined while the cluster has none. */
  schema(): SchemaModel | undefined;
  status(): Promise<Status>;
  /** Each member's answer, by its id; undefined for one that gave none in time. */
  inspect<T>(order: InspectOrder): Promise<Map<string, T | undefined>>;
  /** The caller closes it. */
  openGrid(): Promise<Grid>;
}

export interface View {
  /** The last part of its address. */
  readonly id: string;
  readonly title: string;
  /** How often the page draws it again, if it does. */
  readonly refreshMs?: number;
  /** `form` is empty unless the view's own form was sent. The signal fires if the visitor goes. */
  draw(visit: Visit, form: URLSearchParams, signal: AbortSignal): Promise<Content>;
}

export const NO_SCHEMA: Content = markup`<p>The cluster has no schema yet. Connect with one, or run <code>firngrid schema push</code>.</p>`;

/** Says whose part is missing from the figures. */
export function silentNodes(ids: readonly string[]): Content {
  return warnings(ids.length === 0 ? [] : [`No answer from ${ids.join(', ')}, so these figures leave their part out.`]);
}

export function unanswered(answers: ReadonlyMap<string, unknown>): string[] {
  return [...answers.keys()].filter((id) => answers.get(id) === undefined);
}

export function nodeName({ here }: Visit, id: string): Content {
  return [named(id), id === here ? markup` <span class="badge">this node</span>` : []];
}
