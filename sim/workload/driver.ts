import type { WriteOptions } from '../../src/client/api.ts';
import { withoutBallast } from '../checkers/ballast.ts';
import type { SimClient } from '../world/cluster.ts';
import type { Dice } from '../world/dice.ts';
import { Violation } from '../world/violation.ts';
import type { World } from '../world/world.ts';
import { attemptIn } from './attempt.ts';
import { type Action, type Call, describeAction, describeCall, isBulk, type Outcome } from './calls.ts';
import { perform } from './perform.ts';

/** Makes calls through clients, and records them. */
export class Driver {
  readonly clients: readonly SimClient[];
  /** In the order in which they ended. */
  readonly history: Call[] = [];
  readonly watchers: Set<(call: Call) => void> = new Set();
  /** Calls that have not ended. */
  open: number = 0;
  private readonly world: World;
  private readonly dice: Dice;
  private idempotencyKeys: number = 0;

  constructor(world: World, dice: Dice, clients: readonly SimClient[]) {
    this.world = world;
    this.dice = dice;
    this.clients = clients;
  }

  call(action: Action, timeoutMs: number, client: SimClient = this.dice.pick(this.clients)): Promise<Call> {
    return this.record(action, client, () => this.attempt(action, client, { timeoutMs }));
  }

  /** Repeats a write under one idempotency key, through any client: while its outcome is unknown, and once it is not. */
  async callIdempotent(action: Action, timeoutMs: number): Promise<void> {
    const options = { timeoutMs, idempotencyKey: `key${this.idempotencyKeys++}` };
    const client = this.dice.pick(this.clients);
    const again = (): Promise<Outcome> => this.attempt(action, this.dice.pick(this.clients), options);
    const call = await this.record(action, client, async () => {
      const first = await this.attempt(action, client, options);
      for (let retries = 0; first.code === 'OUTCOME_UNKNOWN' && retries < 2; retries++) {
        const outcome = await again();
        if (outcome.code !== 'OK') continue;
        this.world.reach('an idempotency key settles an unknown outcome');
        return outcome;
      }
      return first;
    });
    if (call.outcome.code !== 'OK') return;
    this.open++;
    await this.world.sleep(this.dice.spread(1, 1500));
    const repeat = await again();
    this.open--;
    if (repeat.code === 'UNAVAILABLE' || repeat.code === 'OUTCOME_UNKNOWN') return;
    if (JSON.stringify(repeat) !== JSON.stringify(call.outcome)) {
      const problem = `under its idempotency key a call came to ${JSON.stringify(repeat)} the second time`;
      throw new Violation('exactly-once', `${problem}\n  ${describeCall(call)}`);
    }
  }

  private async record(action: Action, { process }: SimClient, run: () => Promise<Outcome>): Promise<Call> {
    const { world } = this;
    const start = world.now;
    world.trace.print?.(`${process.machine} calls ${describeAction(action)}`);
    this.open++;
    const outcome = await run();
    this.open--;
    const call: Call = { client: process.machine, action, start, end: world.now, outcome };
    world.trace.print?.(`a call ends: ${describeCall(call)}`);
    world.trace.mixNumber(outcome.code.length);
    this.history.push(call);
    for (const watcher of this.watchers) watcher(call);
    return call;
  }

  private attempt(action: Action, { process, grid }: SimClient, options: WriteOptions): Promise<Outcome> {
    // Each step of a scan or a bulk write has the whole timeout.
    const limitMs = action.kind === 'scan' || isBulk(action) ? Infinity : options.timeoutMs!;
    const call = (): Promise<unknown> =>
      perform(grid, action, options).then((answer) => withoutBallast(action, answer));
    return attemptIn(this.world, process, limitMs, () => describeAction(action), call);
  }
}
