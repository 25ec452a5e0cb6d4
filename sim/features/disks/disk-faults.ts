import { endangeredBy } from '../../checkers/losses.ts';
import type { OtherFaults } from '../../faults.ts';
import { isRead } from '../../workload/calls.ts';
import type { SimNode } from '../../world/cluster.ts';
import type { Stage } from '../feature.ts';
import type { Supervisor } from './supervisor.ts';

const WEIGHTS = { kill: 3, cutPower: 2, cutBetweenFiles: 3, blackOut: 4, stop: 2, fill: 2, failSync: 2, corrupt: 3 };
type Kind = keyof typeof WEIGHTS;

/** Faults that only a disk makes survivable, so none of them spares a partition's last copy. */
export class DiskFaults implements OtherFaults {
  private readonly stage: Stage;
  private readonly supervisor: Supervisor;
  private readonly drawKind: () => Kind;
  private readonly inflict: Readonly<Record<Kind, (victim: SimNode) => void>> = {
    kill: (victim) => this.kill(victim),
    cutPower: (victim) => this.cutPower(victim),
    cutBetweenFiles: (victim) => this.cutBetweenFiles(victim),
    blackOut: () => this.blackOut(),
    stop: (victim) => this.stop(victim),
    fill: (victim) => this.fill(victim),
    failSync: (victim) => this.failSync(victim),
    corrupt: (victim) => this.corrupt(victim),
  };

  constructor(stage: Stage, supervisor: Supervisor) {
    this.stage = stage;
    this.supervisor = supervisor;
    this.drawKind = stage.dice.mix(WEIGHTS);
  }

  get forbidsLoss(): boolean {
    return this.supervisor.corrupted !== undefined;
  }

  strike(victim: SimNode): void {
    this.inflict[this.drawKind()](victim);
  }

  private kill(victim: SimNode): void {
    this.stage.cluster.crash(victim);
    this.stage.world.reach('a node restarts on its disk');
    this.supervisor.restartLater(victim.machine);
  }

  private cutPower(victim: SimNode): void {
    this.stage.cluster.crash(victim, true);
    this.supervisor.restartLater(victim.machine, true);
  }

  /** As a log turns over, or a checkpoint ends. */
  private cutBetweenFiles({ machine }: SimNode): void {
    const { world, cluster, dice, faults } = this.stage;
    const disk = cluster.diskOf(machine);
    const disarm = (): void => void (disk.onNamesChange = undefined);
    disk.onNamesChange = (change) => {
      const victim = cluster.nodes.find((node) => node.machine === machine);
      if (victim === undefined || (change === 'made' && dice.chance(0.85))) return;
      disarm();
      world.reach('the power goes as a log file is made or removed');
      this.cutPower(victim);
    };
    faults.lasting(`${machine} loses power when its files next change`, disarm, this.stage.setup.durationMs);
  }

  /** Often just as a client hears that a write succeeded. */
  private blackOut(): void {
    const { world, cluster, dice, driver, faults } = this.stage;
    const cutAll = (): void => {
      world.reach('the whole cluster loses power');
      for (const node of cluster.nodes) this.cutPower(node);
      for (const machine of cluster.freeMachines) cluster.diskOf(machine).losePower();
    };
    if (dice.chance(0.3)) return cutAll();
    const watcher: Parameters<typeof driver.watchers.add>[0] = ({ action, outcome }) => {
      if (outcome.code === 'OK' && !isRead(action) && driver.watchers.delete(watcher)) cutAll();
    };
    driver.watchers.add(watcher);
    faults.lasting('the power goes at the next acknowledgement', () => driver.watchers.delete(watcher));
  }

  private stop(leaver: SimNode): void {
    if (leaver.phase !== 'serving') return;
    this.stage.world.reach('a node leaves for a restart');
    this.stage.cluster.drain(leaver, true);
  }

  private fill({ machine }: SimNode): void {
    const disk = this.stage.cluster.diskOf(machine);
    disk.isFull = true;
    this.supervisor.excuse(machine, /is full/);
    this.stage.faults.lasting(`the disk of ${machine} is full`, () => (disk.isFull = false));
  }

  /** The harm of trusting the page cache afterwards shows only when the power goes. */
  private failSync({ machine }: SimNode): void {
    const { cluster, dice, faults } = this.stage;
    const disk = cluster.diskOf(machine);
    disk.failsNextSync = true;
    this.supervisor.excuse(machine, /EIO/);
    faults.lasting(`a sync of ${machine} will fail`, () => {
      const hasFailed = !disk.failsNextSync;
      disk.failsNextSync = false;
      if (!hasFailed) return;
      this.stage.world.reach('a sync fails');
      if (dice.chance(0.7) && !faults.isHealed) this.blackOut();
    });
  }

  /** One disk at a time, and only while others have all that it has. */
  private corrupt(victim: SimNode): void {
    const { world, cluster, dice } = this.stage;
    if (this.forbidsLoss || victim.phase !== 'serving' || endangeredBy(cluster, victim).length > 0) return;
    const disk = cluster.diskOf(victim.machine);
    const logs = [...disk.files].filter(([path, { cached }]) => path.endsWith('.log') && cached[0] !== 0);
    const path = dice.pick([dice.pick([...disk.files])[0], dice.pick(logs)[0], logs.at(-1)![0]]);
    this.kill(victim);
    this.supervisor.corrupted = victim.machine;
    world.trace.note(`on ${victim.machine}, ${disk.corrupt(path)}`);
    world.reach('a disk is corrupted');
  }
}
