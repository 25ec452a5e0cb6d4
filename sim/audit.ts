import { LIMITS } from '../src/base/limits.ts';
import type { Cell } from '../src/schema/cell.ts';
import { HEARTBEAT_TICKS, TICK_MS } from '../src/cluster/timing.ts';
import { partitionOfRow } from './checkers/acknowledged.ts';
import { checkCounter } from './checkers/counters.ts';
import { violationIn } from './checkers/evidence.ts';
import { findLeftovers } from './checkers/leftovers.ts';
import { orphaned } from './checkers/losses.ts';
import {
  findMisplacement,
  findStrayRows,
  findUnexpired,
  findWrongCopies,
  findWrongEntries,
  type Holdings,
} from './checkers/stores.ts';
import { checkOnlyHeartbeats, trafficDuring } from './checkers/traffic.ts';
import { forwardJoins, LONGEST_LIFE_MS } from './workload/author.ts';
import { type Action, type Call, isUnanswered } from './workload/calls.ts';
import type { Driver } from './workload/driver.ts';
import type { Row, Table } from './workload/tables.ts';
import type { Workload } from './workload/workload.ts';
import type { SimCluster, SimNode } from './world/cluster.ts';
import { WALL_START } from './world/process.ts';
import { Violation } from './world/violation.ts';
import type { World } from './world/world.ts';

/** How long a cluster without faults may take to recover, and one of its calls to be answered. */
export const RECOVERY_MS = 30_000;
/** Unreached copies may linger for five seconds, on a clock that may be slow. */
export const LINGER_MS = 5500;
const SWEEP_MS = 3000;
const JOINING_MS = 250;
const IDLE_MS = JOINING_MS + (HEARTBEAT_TICKS + 1) * TICK_MS;
/** No row may be left to expire while the traffic is watched. */
const QUIET_MS = LONGEST_LIFE_MS + 2 * LINGER_MS;
const LOST_TIMEOUT_MS = 300;

export function holdingsOf(cluster: SimCluster, nodes: readonly SimNode[] = cluster.nodes): Holdings {
  return { map: cluster.map, stores: new Map(nodes.map(({ node }) => [node.id, node.store])) };
}

/** The furthest that any wall clock has been ahead. */
export function greatestLeadOf({ processes }: World): number {
  return Math.max(...processes.map(({ greatestLeadMs }) => greatestLeadMs));
}

/** Waits until `find` finds nothing, and throws what it finds if that takes too long. */
export async function converge(
  cluster: SimCluster,
  limitMs: number,
  find: (holdings: Holdings) => Violation | undefined,
  everyMs: number = 100,
): Promise<void> {
  if (await cluster.world.until(() => find(holdingsOf(cluster)) === undefined, limitMs, everyMs)) return;
  const { checker, message } = find(holdingsOf(cluster))!;
  throw new Violation(checker, `after ${limitMs} ms, ${message}\n  The map is at ${cluster.describeMap()}`);
}

/** Waits until the map is as it should be and stays so, and the cluster says so too unless it has lost partitions. */
export async function recover(cluster: SimCluster): Promise<void> {
  const { world, clients } = cluster;
  const deadline = world.now + RECOVERY_MS;
  const misplaced = (holdings: Holdings): Violation | undefined =>
    findMisplacement(holdings, new Set(orphaned(cluster)));
  const isHealthy = (): Promise<boolean> =>
    clients[0].grid.status().then(
      // The others may have yet to hear of a node that has just joined.
      ({ healthy, epoch }) => healthy && epoch === cluster.map.epoch,
      () => false,
    );
  while (world.now < deadline) {
    await converge(cluster, RECOVERY_MS, misplaced, 50);
    const { epoch } = cluster.map;
    const lost = orphaned(cluster).length > 0;
    const healthy = await isHealthy();
    if (lost && healthy) throw new Violation('recovery', 'the cluster has lost a partition and calls itself healthy');
    if (!healthy) await world.sleep(lost ? 1500 : 100);
    if ((healthy || lost) && cluster.map.epoch === epoch && cluster.nodes.every(({ phase }) => phase === 'serving'))
      return;
  }
  throw new Violation('recovery', `the cluster does not become healthy\n  The map is at ${cluster.describeMap()}`);
}

export async function awaitCalls(world: World, workload: Pick<Workload, 'isIdle'>): Promise<void> {
  if (!(await world.until(() => workload.isIdle, 2 * RECOVERY_MS))) throw new Violation('deadlines', 'calls never end');
}

export function requireAnswer(call: Call): void {
  if (isUnanswered(call)) throw violationIn(call, 'recovery', 'with no fault, a call got no answer');
}

/** Lets a whole cluster go quiet, then checks its stores, and that joins need no other node. */
export async function auditQuiet(cluster: SimCluster, driver: Driver, tables: readonly Table[]): Promise<void> {
  const { world } = cluster;
  // The pin of a client that vanished without a word lasts until it lapses.
  await converge(cluster, 1.1 * LIMITS.snapshotIdleMs + SWEEP_MS, () =>
    findLeftovers(cluster.nodes.map(({ node }) => node)),
  );
  const unexpired = (holdings: Holdings): Violation | undefined =>
    findUnexpired(holdings, WALL_START + world.now + QUIET_MS);
  // Old versions expire by their stamps, which follow the clock that has been furthest ahead.
  const keepsHistory = cluster.nodes[0].node.store!.schema.tables.some(({ history }) => history !== undefined);
  await converge(cluster, LONGEST_LIFE_MS + SWEEP_MS + (keepsHistory ? greatestLeadOf(world) : 0), unexpired);
  const wrongEntries = findWrongEntries(holdingsOf(cluster));
  if (wrongEntries !== undefined) throw wrongEntries;
  const lookEveryMs = tables.some(({ ballast }) => ballast !== undefined) ? LINGER_MS : 500;
  await converge(cluster, LINGER_MS, (holdings) => findWrongCopies(holdings) ?? findStrayRows(holdings), lookEveryMs);
  const joins = tables.flatMap((table): Action[] => {
    const read = { table, joins: forwardJoins(table) };
    return table.kind === 'fact'
      ? [
          { kind: 'find', where: {}, ...read },
          { kind: 'getMany', keys: table.keys, ...read },
        ]
      : [];
  });
  const idle = await trafficDuring(world.network, () => world.sleep(IDLE_MS));
  const calls: Promise<Call>[] = [];
  const joining = await trafficDuring(world.network, () => {
    calls.push(...joins.map((action) => driver.call(action, RECOVERY_MS, driver.clients[0])));
    return world.sleep(JOINING_MS);
  });
  checkOnlyHeartbeats(idle, joining);
  (await Promise.all(calls)).forEach(requireAnswer);
}

/** Whether a transaction has written the row, and lost the only partition that could say if it committed. */
function isStranded(cluster: SimCluster, lost: ReadonlySet<number>, table: Table, key: Row): boolean {
  const partition = partitionOfRow(cluster.nodes[0].node.store!, table, key);
  const { replicas, store } = cluster.nodeById(cluster.map.partitions[partition].leader)!.node;
  const { index, key: positions, columns } = store!.schema.tableByName.get(table.name)!;
  const cells = positions.map((at) => key[columns[at].name] as Cell);
  return [...replicas![partition].ledger.prepared.values()].some(
    (prepared) => lost.has(prepared.primary) && prepared.writesRow(store!.schema, index, cells),
  );
}

/** Reads every key once more: a partition with a copy must answer, and one without must not. */
export async function auditRows(cluster: SimCluster, driver: Driver, tables: readonly Table[]): Promise<void> {
  const lost = new Set(orphaned(cluster));
  const store = cluster.nodes[0].node.store!;
  // One client for all, since each builds and sends every plan that it uses.
  const [client] = driver.clients;
  const audit = async (table: Table, key: Row): Promise<void> => {
    const isLost = lost.has(partitionOfRow(store, table, key));
    const call = await driver.call(
      { kind: 'get', table, keys: [key], joins: lost.size > 0 ? [] : forwardJoins(table) },
      isLost ? LOST_TIMEOUT_MS : RECOVERY_MS,
      client,
    );
    const { outcome } = call;
    if (!isLost && !isStranded(cluster, lost, table, key)) requireAnswer(call);
    if (outcome.code !== 'OK') return;
    if (isLost) throw violationIn(call, 'no-lost-write', 'a partition with no copy left gave an answer');
    if (table.role === 'counters') checkCounter(driver.history, table, key, outcome.value as Row | undefined);
  };
  await Promise.all(tables.flatMap((table) => table.keys.map((key) => audit(table, key))));
}
