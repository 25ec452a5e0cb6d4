import { sumBy } from '../../../src/base/sum.ts';
import { Replay } from '../../../src/partition/replay.ts';
import { readIdentity } from '../../../src/persistence/log/folder.ts';
import { readLog } from '../../../src/persistence/log/read-log.ts';
import { Store } from '../../../src/storage/store.ts';
import { AcknowledgedWrites, partitionOfRow } from '../../checkers/acknowledged.ts';
import { findStrayRows } from '../../checkers/stores.ts';
import type { Row } from '../../workload/tables.ts';
import type { SimCluster, SimNode } from '../../world/cluster.ts';
import { Violation } from '../../world/violation.ts';
import type { Stage } from '../feature.ts';

/** The slack that checkpoints allow, the next file, and one to round up. */
const SPARE_FILES = 6;
const MOST_LOOKS = 2;

/** On a quiet cluster: what a power cut would leave of a log is short, and adds up to the rows in memory. */
export async function checkFolder(cluster: SimCluster, inspected: SimNode, logFileBytes: number): Promise<void> {
  const { map } = cluster;
  const { id, store } = inspected.node;
  const { replay, bytes } = await reread(cluster, inspected);

  const bound = 2 * replay.footprints.snapshotBytes + SPARE_FILES * logFileBytes;
  if (bytes > bound) throw new Violation('durability', `the log of node ${id} takes ${bytes} bytes, over ${bound}`);

  const partitions = map.partitions.map((entry) => ({ ...entry, leader: 'memory', inSync: ['memory', id] }));
  const stores = new Map([
    ['memory', store],
    [id, replay.store],
  ]);
  const difference = findStrayRows({ map: { ...map, partitions }, stores });
  if (difference !== undefined) throw new Violation('durability', `on disk, ${difference.message}`);
}

/** Now and then, as a counter's write is acknowledged with syncs under way: every in-sync disk must have it already. */
export function watchAcknowledgements({ world, cluster, driver }: Stage): void {
  let looks = MOST_LOOKS;
  driver.watchers.add((call) => {
    const { action, outcome } = call;
    if (looks === 0 || outcome.code !== 'OK' || action.table.role !== 'counters' || !('row' in action)) return;
    const { map } = cluster;
    const loaded = cluster.nodes.filter(({ phase, node }) => phase === 'serving' && node.store?.tables.length);
    if (loaded.length === 0 || action.kind === 'delete') return;
    const { inSync } = map.partitions[partitionOfRow(loaded[0].node.store!, action.table, outcome.value as Row)];
    const busy = loaded.find(({ machine, node }) => inSync.includes(node.id) && cluster.diskOf(machine).hasUnsyncedLog);
    if (busy === undefined) return;
    looks--;
    world.reach('a write is acknowledged while a sync is under way');
    void reread(cluster, busy).then(({ replay }) =>
      new AcknowledgedWrites().check(call, outcome.value as Row, {
        map,
        stores: new Map([[busy.node.id, replay.store]]),
      }),
    );
  });
}

async function reread(
  cluster: SimCluster,
  { machine, process, node }: SimNode,
): Promise<{ replay: Replay; bytes: number }> {
  const copy = cluster.diskOf(machine).lastingCopy();
  const disk = copy.mountedBy(process);
  const replay = new Replay(new Store(node.store!.schema, node.store!.partitionCount));
  const { last } = await readLog(disk, (await readIdentity(disk))!.salt, (batch, file) => replay.apply(batch, file));
  replay.finish();
  if (last.firstFile > 1) cluster.world.reach('checkpoints shorten a log');
  return {
    replay,
    bytes: sumBy([...copy.files], ([path, { lasting }]) => (path.endsWith('.log') ? lasting.length : 0)),
  };
}
