import { holdsData } from '../../../src/wire/cluster-map.ts';
import type { SimNode } from '../../world/cluster.ts';
import { Violation } from '../../world/violation.ts';
import type { Stage } from '../feature.ts';

/** Starts nodes again, as a service manager would, and knows which of their complaints a fault explains. */
export class Supervisor {
  /** The machine whose disk was corrupted, until it serves again. */
  corrupted: string | undefined = undefined;
  /** The machines that must come back. */
  private readonly owed: Set<string> = new Set();
  private readonly excuses: Map<string, RegExp[]> = new Map();
  private readonly stage: Stage;

  constructor(stage: Stage) {
    this.stage = stage;
    stage.cluster.onStopped = (stopped) => this.stopped(stopped);
    // Mending would hide damage that the node did to itself. A folder may lack a log if its first start was cut short.
    stage.cluster.onLog = (machine, message) => {
      if (this.corrupted !== machine && /is damaged: \d/.test(message))
        stage.world.scheduler.fail(new Violation('durability', `nothing was corrupted, yet ${message}`));
    };
    stage.cluster.onServing = ({ machine }) => {
      if (this.corrupted === machine) this.corrupted = undefined;
    };
  }

  get isIdle(): boolean {
    return this.owed.size === 0 && this.stage.cluster.nodes.every(({ phase }) => phase === 'serving');
  }

  excuse(machine: string, complaint: RegExp): void {
    this.excuses.set(machine, [...(this.excuses.get(machine) ?? []), complaint]);
  }

  /** Most are back before the others have moved on without them. */
  restartLater(machine: string, isOff: boolean = false): void {
    const { world, cluster, dice, faults } = this.stage;
    const switchOn = isOff ? world.network.isolate(machine) : undefined;
    const restart = (): void => {
      this.owed.delete(machine);
      switchOn?.();
      if (cluster.freeMachines.includes(machine)) cluster.start(machine);
    };
    this.owed.add(machine);
    faults.lasting(
      `${machine} is down`,
      restart,
      dice.pick([dice.spread(1, 300), dice.spread(100, 2000), dice.between(1500, 4500)]),
    );
  }

  private stopped({ machine, node }: SimNode): void {
    const { world, cluster } = this.stage;
    const complaint = node.failure?.message;
    if (complaint === undefined) {
      if (node.isRestarting || holdsData(cluster.map, node.id)) this.restartLater(machine);
      return;
    }
    if (this.corrupted === machine && complaint.includes('is damaged')) {
      world.reach('a damaged folder is refused');
      cluster.diskOf(machine).files.clear();
    } else if (!this.excuses.get(machine)?.some((excuse) => excuse.test(complaint))) {
      return world.scheduler.fail(new Violation('durability', `${machine} gives up for no good reason: ${complaint}`));
    }
    this.restartLater(machine);
  }
}
