/** One table, or one row, referring to another. Both are numbered from 0. */
export interface Dependency {
  readonly child: number;
  readonly parent: number;
  readonly nullable: boolean;
}

export interface LoadOrder<D> {
  readonly order: readonly number[];
  /** Nullable dependencies that `order` does not honour: they start as null and are filled in afterwards. */
  readonly deferred: ReadonlySet<D>;
  /** If not empty, a cycle with nothing nullable on it, and `order` is incomplete. */
  readonly cycle: readonly D[];
}

export function parentsFirst<D extends Dependency>(count: number, dependencies: readonly D[]): LoadOrder<D> {
  // What can be peeled off from either end is on no cycle.
  const acyclic = new Uint8Array(count);
  for (const item of peel(count, dependencies, 'parent', 'child')) acyclic[item] = 1;
  for (const item of peel(count, dependencies, 'child', 'parent')) acyclic[item] = 1;

  const deferred = new Set(
    dependencies.filter(({ child, parent, nullable }) => nullable && !acyclic[child] && !acyclic[parent]),
  );
  const kept = dependencies.filter((dependency) => !deferred.has(dependency));
  const order = peel(count, kept, 'parent', 'child');
  return { order, deferred, cycle: order.length === count ? [] : findCycle(kept, new Set(order)) };
}

type End = 'parent' | 'child';

/** Kahn's algorithm: lists each dependency's `first` end before its `second`, leaving out what a cycle holds up. */
function peel(count: number, dependencies: readonly Dependency[], first: End, second: End): number[] {
  const awaited = new Uint32Array(count);
  const followers = Array.from({ length: count }, (): number[] => []);
  for (const dependency of dependencies) {
    awaited[dependency[second]]++;
    followers[dependency[first]].push(dependency[second]);
  }
  const order = [...awaited.keys()].filter((item) => awaited[item] === 0);
  for (const item of order) {
    for (const follower of followers[item]) if (--awaited[follower] === 0) order.push(follower);
  }
  return order;
}

function findCycle<D extends Dependency>(dependencies: readonly D[], ordered: ReadonlySet<number>): D[] {
  const blocking = dependencies.filter(({ parent }) => !ordered.has(parent));
  const next = new Map(blocking.map((dependency) => [dependency.child, dependency]));
  const walked = new Set<D>();
  let step = blocking[0];
  for (; !walked.has(step); step = next.get(step.parent)!) walked.add(step);
  const path = [...walked];
  return path.slice(path.indexOf(step));
}
