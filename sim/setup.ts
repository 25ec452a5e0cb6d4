import type { ClusterShape } from './world/cluster.ts';
import type { Dice } from './world/dice.ts';
import type { Latency } from './world/network.ts';
import type { World } from './world/world.ts';

/** What a seed draws before its run begins. */
export interface Setup {
  readonly shape: ClusterShape;
  readonly nodes: number;
  readonly clients: number;
  readonly clocks: World['clocks'];
  readonly latency: Latency;
  readonly stallRate: number;
  readonly coordinatorMs: number;
  readonly swapTimeoutRate: number;
  /** Otherwise faults begin while the first partitions still move. */
  readonly settlesFirst: boolean;
  readonly durationMs: number;
  readonly bursts: number;
  readonly faults: number;
  /** The share of changes of the map that a further fault follows closely. */
  readonly followUpRate: number;
  /** Whether a crash may take a partition's last in-sync copy. */
  readonly mayLoseData: boolean;
  /** Whether an ambush follows the drawn faults. */
  readonly ambushes: boolean;
  /** Whether the last writes delete a row and bring it back. */
  readonly resurrects: boolean;
  /** Facts that are loaded first and never change, so that the code for large tables runs. */
  readonly ballastRows: number;
}

export function drawSetup(dice: Dice, fixedNodes: number | undefined): Setup {
  // Only from six nodes on are some members not neighbours.
  const drawnNodes = dice.pick([1, 2, 2, 3, 3, 3, 3, 3, 3, 3, 4, 4, 4, dice.pick([5, 5, 7, 8])]);
  const nodes = fixedNodes ?? drawnNodes;
  const faults = dice.pick([0, 1, 2, 3, 4, 6, 8, 12]);
  const calm = faults === 0;
  const ambushes = dice.chance(faults <= 2 ? 0.9 : 0.15);
  const ballastRows = dice.chance(1 / 50) ? drawBallastRows(dice) : 0;
  return {
    shape: {
      partitions: Math.round(dice.spread(4, ballastRows > 0 ? 8 : 32)),
      backups: dice.pick([0, 1, 1, 1, 1, 1, 2, 2]),
      machines: nodes + (ambushes ? 3 : dice.int(1, 2)),
      zones: dice.pick([0, 0, 2, 3]),
    },
    nodes,
    clients: dice.int(2, 4),
    clocks: { skewMs: dice.pick([0, 20, 500, 5000]), drift: dice.pick([0, 0.001, 0.02]) },
    latency: {
      typicalMs: dice.spread(0.2, 5),
      spikeRate: dice.pick([0, 0.02, 0.2]),
      spikeMs: dice.spread(5, 150),
      slowShare: dice.pick([0, 0.2, 0.4]),
    },
    stallRate: dice.pick([0, 0, 0.003, 0.03]),
    coordinatorMs: dice.spread(0.3, 30),
    swapTimeoutRate: calm ? 0 : dice.pick([0, 0, 0.1, 0.4]),
    settlesFirst: dice.chance(0.7),
    durationMs: Math.round(calm ? dice.between(500, 6000) : dice.spread(2500, 12_000)),
    bursts: calm ? dice.int(25, 40) : dice.int(6, 16),
    faults,
    followUpRate: dice.pick([0, 0.1, 0.3]),
    mayLoseData: dice.chance(0.1),
    ambushes,
    resurrects: dice.chance(0.3),
    ballastRows,
  };
}

/** For a seed with features, whose calls cost several plain ones each, and whose tables are in every partition. */
export function leavingRoom(setup: Setup): Setup {
  const { shape, bursts } = setup;
  const partitions = Math.min(shape.partitions, Math.round((shape.partitions + 4) / 2));
  return { ...setup, shape: { ...shape, partitions }, bursts: Math.min(Math.ceil(0.7 * bursts), 15), ballastRows: 0 };
}

/** A node links rows and declares copies in steps only when it has tens of thousands. */
function drawBallastRows(dice: Dice): number {
  return dice.chance(0.08) ? 40_000 : Math.round(dice.spread(2000, 6000));
}
