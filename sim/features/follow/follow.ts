import { type ErrorCode, messageOf } from '../../../src/base/errors.ts';
import type { Host } from '../../../src/base/host.ts';
import type { Grid, UntypedRow } from '../../../src/client/api.ts';
import { ClientSchema } from '../../../src/client/client-schema.ts';
import { hasCode } from '../../../src/client/link/call-error.ts';
import { openLink } from '../../../src/client/link/link.ts';
import type { Cells } from '../../../src/schema/cell.ts';
import { FOLLOWED_ROW } from '../../../src/schema/followed-table.ts';
import { copyAll, keepUp, SETBACKS } from '../../../src/transfer/follow/replicate.ts';
import { Tenure } from '../../../src/transfer/follow/tenure.ts';
import { partitionOf } from '../../../src/wire/hash.ts';
import { RECOVERY_MS } from '../../audit.ts';
import { CLIENT_PREFIX } from '../../world/describe-frame.ts';
import type { Process } from '../../world/process.ts';
import { Violation } from '../../world/violation.ts';
import type { Activity, Burst, Feature, Stage } from '../feature.ts';
import { Crew } from '../transactions/crew.ts';
import type { Job } from '../transactions/play.ts';
import { OrchardSource } from './orchard-source.ts';
import { Orchard, type State, TABLES } from './orchard.ts';

const MOST_FOLLOWERS = 5;
const MOST_COMMITS = 14;
const INTRUDER = { id: -1, groveId: -1, version: 0 };

export const FOLLOW: Feature = { name: 'follow', share: 0.1, join: (stage) => new Following(stage) };

/** Followers of a made-up database die and overlap, beside readers and other writers of the tables that they fill. */
class Following implements Activity {
  readonly tables: Activity['tables'] = TABLES;
  private readonly stage: Stage;
  private readonly crew: Crew;
  private readonly orchard: Orchard;
  private readonly followers: Set<Process> = new Set();
  private waiting: (() => void)[] = [];
  private hired: number = 0;
  /** The highest position that a follower or a reader has found stored. Undefined until a copy is whole. */
  private stored: number | undefined = undefined;
  private isReserved: boolean = false;

  constructor(stage: Stage) {
    this.stage = stage;
    this.crew = new Crew(stage.cluster, stage.dice);
    this.orchard = new Orchard(stage.dice.fork());
  }

  get calls(): number {
    return this.crew.calls + this.orchard.position;
  }

  async start(): Promise<void> {
    if (this.stage.dice.chance(0.5)) await this.catchUp();
  }

  drawBurst(): Burst {
    const { cluster } = this.stage;
    const partition = partitionOf([FOLLOWED_ROW.position], [0], cluster.shape.partitions);
    return { launch: () => this.burst(), suspects: () => cluster.map.partitions[partition].inSync };
  }

  isIdle(): boolean {
    return this.crew.open === 0;
  }

  async finish(): Promise<void> {
    const { crew, orchard } = this;
    this.commit();
    const tenure = await this.catchUp();
    for (const job of [this.look(), this.intrude()]) await crew.run(job, RECOVERY_MS);
    const last = orchard.states[orchard.position];
    await crew.run({ text: 'end following', writes: true, isStepwise: true, run: () => tenure.release() }, RECOVERY_MS);
    const audit: Job['run'] = async ({ tables, options }) => {
      const groves = (await tables.grove.find(options)).map((row) => Object.values(row));
      if (describe(groves) !== describe(last.grove))
        throw this.fail(`the groves are ${describe(groves)}, not ${describe(last.grove)}`);
      await tables.tree.insert({ ...INTRUDER, groveId: groves[0][0] }, options);
    };
    await crew.run({ text: 'write after the cut-over', writes: true, isStepwise: true, run: audit }, RECOVERY_MS);
    for (const follower of this.followers) this.kill(follower);
  }

  private burst(): void {
    const { crew } = this;
    const { dice } = this.stage;
    const call = (job: Job): void => void crew.run(job, Math.round(dice.between(1500, 5000)));
    if (this.followers.size === 0) this.hireSome();
    for (let count = dice.int(1, 2); count > 0 && this.orchard.position < MOST_COMMITS; count--)
      this.soon(() => this.commit());
    for (let count = dice.int(1, 3); count > 0; count--) this.soon(() => this.isReserved && call(this.look()));
    if (dice.chance(0.3)) this.soon(() => this.isReserved && call(this.intrude()));
    if (!dice.chance(0.4)) return;
    this.soon(() => {
      if (this.followers.size > 0 && dice.chance(0.5)) this.kill(dice.pick([...this.followers]));
      this.hireSome();
    });
  }

  private soon(task: () => unknown): void {
    const { world, dice, setup } = this.stage;
    this.crew.open++;
    world.scheduler.after(setup.latency.typicalMs * dice.spread(1, 80), () => {
      task();
      this.crew.open--;
    });
  }

  private commit(): void {
    this.orchard.commit();
    for (const wake of this.waiting.splice(0)) wake();
  }

  private kill(follower: Process): void {
    this.followers.delete(follower);
    this.stage.world.kill(follower, this.stage.dice.chance(0.3));
  }

  private hireSome(): void {
    if (this.hired++ >= MOST_FOLLOWERS) return;
    if (this.followers.size > 0) this.stage.world.reach('two followers run at once');
    this.hire(Math.round(this.stage.dice.spread(300, 5000)), () => {});
  }

  /** With no fault, a new follower must get to the end of the log. */
  private async catchUp(): Promise<Tenure<null>> {
    for (const follower of this.followers) this.kill(follower);
    let tenure: Tenure<null> | undefined;
    this.hire(RECOVERY_MS, (own, position) => position === this.orchard.position && (tenure = own));
    await this.stage.world.until(() => tenure !== undefined || this.followers.size === 0, RECOVERY_MS);
    if (tenure === undefined)
      throw this.fail(`with no fault, a follower stopped at ${this.stored} of ${this.orchard.position}`);
    return tenure;
  }

  private hire(timeoutMs: number, onStored: (tenure: Tenure<null>, position: number) => unknown): void {
    const { world } = this.stage;
    const { process, host } = world.spawn(`${CLIENT_PREFIX}${world.processes.length}`);
    this.followers.add(process);
    process.run(() => {
      this.follow(process, host, timeoutMs, onStored).catch((error: unknown) => {
        world.trace.print?.(`${process.machine} stops following: ${messageOf(error)}`);
        const { code } = error as { code?: ErrorCode };
        if (!SETBACKS.includes(code!)) this.fail(`a follower failed: ${messageOf(error)}`);
        if (code === 'READ_ONLY') world.reach('a follower is fenced off');
        this.kill(process);
      });
    });
  }

  private async follow(
    process: Process,
    host: Host,
    timeoutMs: number,
    onStored: (tenure: Tenure<null>, position: number) => unknown,
  ): Promise<void> {
    const { world, cluster, dice } = this.stage;
    const known = this.stored;
    const link = await openLink(host, cluster.urls, { timeoutMs });
    const tenure = new Tenure<null>(new ClientSchema(link, undefined));
    const tables = link.tables.filter(({ name }) => name in TABLES);
    const nextCommit = (): Promise<void> => new Promise((resolve) => this.waiting.push(() => process.run(resolve)));
    const source = new OrchardSource(this.orchard, dice.fork(), tables, nextCommit);
    const standing = await tenure.takeOver();
    if ((standing?.position ?? -1) < (known ?? -1))
      throw this.fail(`the position went from ${known} to ${standing?.position}`);
    if (standing?.position === null) world.reach('a copy is cut short and starts again');
    const onCopied = (): void => {
      this.isReserved = true;
      if (timeoutMs !== RECOVERY_MS) void this.crew.run(this.look(), timeoutMs);
    };
    const onFull = (cause: string): void => world.trace.print?.(`${process.machine} waits for room: ${cause}`);
    const onFailed = (error: unknown): never => {
      if (source.hasGivenSnapshot && hasCode(error, 'OUT_OF_MEMORY')) this.fail('a copy did not wait for room');
      throw error;
    };
    const from = standing?.position ?? (await copyAll(tenure, source, tables, onCopied, onFull).catch(onFailed));
    const note = (position: number): void => {
      world.trace.print?.(`${process.machine} has followed to ${position}`);
      this.stored = Math.max(this.stored ?? 0, position);
      onStored(tenure, position);
    };
    await keepUp(
      tenure,
      source,
      from,
      () => note(from),
      ({ position }) => note(position),
    );
  }

  /** A joined read must fail or show the source as it was after some transaction, and no earlier than is known to be stored. */
  private look(): Job {
    const least = this.stored ?? 0;
    const run: Job['run'] = async ({ tables, options }) => {
      const shown = describe((await tables.tree.find({ ...options, with: { grove: true } })).map(flattened));
      const position = this.orchard.states.findIndex((state, at) => at >= least && describe(joined(state)) === shown);
      if (position < 0) throw this.fail(`a read shows ${shown}, which the source never was from ${least} on`);
      this.stored = Math.max(this.stored ?? 0, position);
    };
    return { text: 'read the followed tables', writes: false, run };
  }

  private intrude(): Job {
    const { dice, world } = this.stage;
    const writes: ((tables: Grid['tables'], options: object) => Promise<unknown>)[] = [
      ({ tree }, options) => tree.delete(INTRUDER.id, options),
      ({ grove }, options) => grove.insert({ id: -1, code: -1, version: 0 }, options),
    ];
    const write = dice.pick(writes);
    return {
      text: 'write to a followed table',
      writes: true,
      earns: ['READ_ONLY'],
      run: async ({ tables, options }) => {
        await write(tables, options);
        throw this.fail('another client wrote to a followed table');
      },
      ended: ({ outcome }) => outcome.code === 'READ_ONLY' && world.reach('a write to a followed table is refused'),
    };
  }

  private fail(message: string): Violation {
    const violation = new Violation('follow', message);
    this.stage.world.scheduler.fail(violation);
    return violation;
  }
}

function flattened({ grove, ...tree }: UntypedRow): unknown[] {
  return [...Object.values(tree), ...Object.values(grove as UntypedRow)];
}

function joined({ grove, tree }: State): Cells[] {
  return tree.map((row) => [...row, ...grove.find(([id]) => id === row[1])!]);
}

function describe(rows: readonly (readonly unknown[])[]): string {
  return rows
    .map((row) => JSON.stringify(row))
    .sort()
    .join();
}
