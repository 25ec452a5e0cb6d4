import type { Feature } from '../feature.ts';
import { DiskFaults } from './disk-faults.ts';
import { checkFolder, watchAcknowledgements } from './folders.ts';
import { Supervisor } from './supervisor.ts';

/**
 * Gives every machine a disk. The plain checkers then judge restarts and power cuts as they do failovers: a lost or
 * repeated write breaks a counter or linearizability, and a half-kept one breaks a foreign key.
 */
export const DISKS: Feature = {
  name: 'disks',
  share: 0.2,
  adjust: (setup) => ({
    ...setup,
    faults: Math.max(setup.faults, 2),
    ambushes: false,
    ballastRows: 0,
  }),
  join(stage) {
    const { cluster, dice, faults } = stage;
    const logFileBytes = dice.pick([4096, 8192, 32_768]);
    cluster.fitDisks({ logFileBytes, latencyMs: dice.spread(0.3, 6) });
    const supervisor = new Supervisor(stage);
    faults.other = new DiskFaults(stage, supervisor);
    watchAcknowledgements(stage);
    return {
      isIdle: () => supervisor.isIdle,
      inspect: () => checkFolder(cluster, dice.pick(cluster.nodes), logFileBytes),
    };
  },
};
