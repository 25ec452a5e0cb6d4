import { describeDeed } from '../workload/calls.ts';
import { type Checker, Violation } from '../world/violation.ts';
import { append } from './append.ts';
import type { List, Run } from './turns.ts';

/** `to` must come after the run that has this edge. */
interface Edge {
  readonly to: Run;
  readonly why: string;
}

/**
 * Checks a history of list appends, in the manner of Elle: there must be one order of all runs that explains what each
 * saw. A run that did not commit is a snapshot like any other.
 *
 * Writes, and reads of one row, keep their order in real time. A snapshot of several rows shows all that ended before
 * it began, and each client's calls in order, but may show the later of two clients' writes that it overlaps alone.
 */
export function checkDependencies(runs: readonly Run[]): void {
  const authors = new Map(
    runs.flatMap((run) => [...run.turn.added.values()].flat().map((each) => [each, run] as const)),
  );
  const applied = findApplied(runs, authors);
  const orders = orderLists(runs, applied);
  checkFreshness(runs);

  const edges = new Map<Run, Edge[]>();
  for (const run of runs) {
    for (const [name, list] of run.turn.saw) {
      const why = `${applied.has(run) && run.turn.added.has(name) ? 'ww' : 'wr'} on ${name}`;
      if (list.length > 0) append(edges, authors.get(list.at(-1)!)!, { to: run, why });
      const overwriter = authors.get(orders.get(name)![list.length]);
      if (overwriter !== undefined && overwriter !== run) append(edges, run, { to: overwriter, why: `rw on ${name}` });
    }
  }
  const strict = runs.filter((run) => applied.has(run) || run.turn.saw.size === 1);
  checkAcyclic('serializable', strict, edges, () => true);
  checkAcyclic('snapshot', runs, edges, (first, second) => first.deed.client === second.deed.client);
}

/** The runs whose elements were acknowledged or seen. Nobody may see an aborted run's, or only some of one's. */
function findApplied(runs: readonly Run[], authors: ReadonlyMap<number, Run>): Set<Run> {
  const applied = new Set(runs.filter(({ fate, turn }) => fate === 'committed' && turn.added.size > 0));
  for (const run of runs) {
    for (const [name, list] of run.turn.saw) {
      for (const element of list) {
        const author = authors.get(element);
        if (!author?.turn.added.get(name)?.includes(element))
          throw broken('serializable', `nobody added ${element} to ${name}`, run);
        if (author.fate === 'aborted') throw broken('serializable', 'an aborted write was read', author, run);
        if (!list.includes(author.turn.added.get(name)!.at(-1)!)) {
          throw broken('serializable', 'an intermediate write was read', author, run);
        }
        applied.add(author);
      }
    }
  }
  return applied;
}

/** The longest version of each list, with which every other must begin alike. */
function orderLists(runs: readonly Run[], applied: ReadonlySet<Run>): Map<string, List> {
  const longest = new Map<string, { readonly list: List; readonly run: Run }>();
  for (const run of runs) {
    const { saw, added } = run.turn;
    const written = applied.has(run) ? [...added.keys()].map((name) => [name, run.turn.left(name)] as const) : [];
    for (const [name, list] of [...saw, ...written]) {
      const known = longest.get(name) ?? { list, run };
      if (list.some((element, at) => at < known.list.length && element !== known.list[at])) {
        throw broken('serializable', `${name} has two histories`, known.run, run);
      }
      longest.set(name, list.length > known.list.length ? { list, run } : known);
    }
  }
  return new Map([...longest].map(([name, { list }]) => [name, list]));
}

function checkFreshness(runs: readonly Run[]): void {
  for (const earlier of runs.filter(({ fate }) => fate === 'committed')) {
    for (const name of new Set([...earlier.turn.saw.keys(), ...earlier.turn.added.keys()])) {
      const { length } = earlier.turn.left(name);
      const stale = runs.find((run) => precedes(earlier, run) && (run.turn.saw.get(name)?.length ?? length) < length);
      if (stale !== undefined) throw broken('linearizable', `a read of ${name} is stale`, earlier, stale);
    }
  }
}

function precedes(first: Run, second: Run): boolean {
  return first.fate === 'committed' && first.deed.end < second.deed.start;
}

/** `keepsTime` says of two runs whether their order in real time is an edge too. */
function checkAcyclic(
  checker: Checker,
  runs: readonly Run[],
  edges: ReadonlyMap<Run, readonly Edge[]>,
  keepsTime: (first: Run, second: Run) => boolean,
): void {
  const unfinished = new Set(runs);
  const path: Edge[] = [];
  const visit = (edge: Edge): void => {
    const run = edge.to;
    if (!unfinished.has(run)) return;
    const earlier = path.findIndex(({ to }) => to === run);
    if (earlier >= 0) {
      const cycle = [...path.slice(earlier + 1), edge].map(({ to, why }) => `\n  by ${why}: ${describeRun(to)}`);
      throw new Violation(checker, `each of these must follow the one before, and the first the last${cycle.join('')}`);
    }
    path.push(edge);
    edges.get(run)?.forEach(visit);
    for (const to of unfinished) if (precedes(run, to) && keepsTime(run, to)) visit({ to, why: 'real time' });
    path.pop();
    unfinished.delete(run);
  };
  for (const to of runs) visit({ to, why: '' });
}

function broken(checker: Checker, problem: string, ...runs: Run[]): Violation {
  return new Violation(checker, [problem, ...runs.map(describeRun)].join('\n  '));
}

function describeRun({ deed, turn, fate }: Run): string {
  const lists = (all: ReadonlyMap<string, List>): string =>
    [...all].map(([name, list]) => ` ${name} [${list.join()}]`).join('');
  return `${describeDeed(deed)}; ${fate}, saw${lists(turn.saw)}; added${lists(turn.added)}`;
}
