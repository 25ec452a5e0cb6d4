import type { ErrorCode } from '../../src/base/errors.ts';
import type { Grid } from '../../src/client/api.ts';
import type { CallOptions } from '../../src/client/cluster-link.ts';
import { connectThrough } from '../../src/client/connect.ts';
import type { Token } from '../../src/client/link/token-keeper.ts';
import { Keyring } from '../../src/platform/keyring.ts';
import { createTokenAt } from '../../src/platform/tokens.ts';
import { defineSchema, fact, t } from '../../src/schema/index.ts';
import { Rights } from '../../src/wire/rights.ts';
import { RECOVERY_MS } from '../audit.ts';
import { attemptIn } from '../workload/attempt.ts';
import type { Outcome } from '../workload/calls.ts';
import { CLIENT_PREFIX } from '../world/describe-frame.ts';
import { type Process, WALL_START } from '../world/process.ts';
import { Violation } from '../world/violation.ts';
import type { Activity, Burst, Feature, Stage } from './feature.ts';

const TABLES = {
  turnstile: fact({ columns: { id: t.int(), passes: t.int() }, key: ['id'] }),
  safe: fact({ columns: { id: t.int() }, key: ['id'] }),
};
const SCHEMA = defineSchema(TABLES);
const TURNSTILES = [0, 1, 2];
const BURST_TIMEOUT_MS = 3000;
/** Longer than a node keeps a peer whose secret it has withdrawn. */
const ROTATION_MS = 10_500;

type Code = ErrorCode | 'OK';
type Tables = Grid<typeof SCHEMA>['tables'];

/** A fresh token may expire on its way, and a function that gives none leaves the client with no socket. */
const UNDER_FAULTS: readonly Code[] = ['OK', 'UNAVAILABLE', 'OUTCOME_UNKNOWN', 'UNAUTHORIZED', 'CONFLICT'];
const SHUT_OUT: readonly Code[] = ['UNAUTHORIZED', 'UNAVAILABLE', 'OUTCOME_UNKNOWN'];

interface Holder {
  readonly process: Process;
  readonly grid: Grid<typeof SCHEMA>;
}

export const TOKENS: Feature = { name: 'tokens', share: 0.08, join: (stage) => new Tokens(stage) };

/** Clients whose short tokens expire and are renewed under faults, while the cluster's secret is rotated. */
class Tokens implements Activity {
  readonly tables: Activity['tables'] = TABLES;
  calls: number = 0;
  private readonly stage: Stage;
  private readonly renewing: Holder[] = [];
  /** For each turnstile: the passes that were acknowledged, and those that may have counted besides. */
  private readonly tallies: { sure: number; unsure: number }[] = TURNSTILES.map(() => ({ sure: 0, unsure: 0 }));
  private secrets: string[] = [secretNumber(0)];
  /** Its one token is never renewed. */
  private lapsing!: Holder;
  private lapsesAt: number = Infinity;
  private isCalm: boolean = true;
  private open: number = 0;

  constructor(stage: Stage) {
    this.stage = stage;
    const keyring = new Keyring(
      () => this.secrets,
      () => this.now,
    );
    // The other workloads' clients have no token.
    const unasked = { rights: Rights.ALL, lapse: (): undefined => undefined };
    stage.cluster.access = {
      secret: keyring.secret,
      admit: (token) => (token === null ? unasked : keyring.admit(token)),
    };
  }

  /** Tokens are made and judged by true time, while each client plans its renewals by its own clock. */
  private get now(): number {
    return WALL_START + Math.floor(this.stage.world.now);
  }

  async start(): Promise<void> {
    const { dice } = this.stage;
    for (const name of ['first', 'second'])
      this.renewing.push(await this.connect((process) => () => this.issue(name, process)));
    const lifetimeMs = Math.ceil(dice.between(2000, 4000));
    this.lapsesAt = this.now + lifetimeMs;
    this.lapsing = await this.connect(() => this.sign('lapsing', lifetimeMs));
    const rows = TURNSTILES.map((id) => ({ id, passes: 0 }));
    await this.call(this.renewing[0], 'the first rows', ({ turnstile }, options) => turnstile.putMany(rows, options), [
      'OK',
    ]);
    this.isCalm = false;
  }

  drawBurst(): Burst {
    const { dice, cluster, world } = this.stage;
    const launch = (): void => {
      for (const holder of this.renewing) for (const id of TURNSTILES) void this.pass(holder, id, UNDER_FAULTS);
      void this.pass(this.lapsing, dice.pick(TURNSTILES), this.now >= this.lapsesAt ? SHUT_OUT : UNDER_FAULTS);
      void this.call(
        dice.pick(this.renewing),
        'a read of the safe',
        ({ safe }, options) => safe.get(0, options),
        SHUT_OUT,
      );
      if (this.secrets.length > 1 || !dice.chance(0.3)) return;
      this.secrets = [secretNumber(1), ...this.secrets];
      world.reach('a secret is rotated');
    };
    return { launch, suspects: () => dice.pick(cluster.map.partitions).inSync };
  }

  isIdle(): boolean {
    return this.open === 0;
  }

  async finish(): Promise<void> {
    const { world, cluster, dice } = this.stage;
    this.isCalm = true;
    if (this.secrets.length > 1) {
      const members = cluster.map.members.map(({ since }) => since).join();
      this.secrets = this.secrets.slice(0, 1);
      if (dice.chance(0.3)) await world.sleep(ROTATION_MS + BURST_TIMEOUT_MS);
      if (cluster.map.members.map(({ since }) => since).join() !== members)
        throw new Violation('access', 'withdrawing the old secret cost the cluster a member');
    }
    // A refusal stands until the client next dials.
    await world.sleep(Math.max(600, this.lapsesAt - this.now));
    await this.pass(this.lapsing, 0, SHUT_OUT);
    for (const holder of this.renewing) await this.pass(holder, 0, ['OK'], 'the same key');
    await this.call(this.renewing[0], 'the last read', (tables, options) => this.checkTallies(tables, options), ['OK']);
    for (const { process, grid } of [...this.renewing, this.lapsing]) process.run(() => void grid.close());
  }

  private async checkTallies({ turnstile }: Tables, options: CallOptions): Promise<void> {
    for (const { id, passes } of await turnstile.find(options)) {
      const { sure, unsure } = this.tallies[id];
      if (passes < sure || passes > sure + unsure)
        throw new Violation(
          'access',
          `turnstile ${id} has ${passes} passes, of ${sure} acknowledged and ${unsure} in doubt`,
        );
    }
  }

  private async issue(name: string, process: Process): Promise<string> {
    const { dice, world } = this.stage;
    if (this.isCalm) return this.sign(name, 4000);
    await new Promise<void>((resolve) => process.after(dice.spread(1, 200), resolve));
    if (!this.isCalm && dice.chance(0.2)) throw new Error('the issuer is away');
    world.reach('a token is renewed');
    return this.sign(name, this.isCalm ? 4000 : Math.ceil(dice.spread(100, 1500)));
  }

  private sign(name: string, lifetimeMs: number): string {
    return createTokenAt(this.now, {
      secret: this.secrets[0],
      name,
      write: ['turnstile'],
      expiresIn: `${lifetimeMs}ms`,
    });
  }

  private async connect(tokenIn: (process: Process) => Token): Promise<Holder> {
    const { world, cluster } = this.stage;
    const { process, host } = world.spawn(`${CLIENT_PREFIX}${world.processes.length}`);
    const grid = await connectThrough(host, cluster.urls, { schema: SCHEMA, token: tokenIn(process) });
    return { process, grid: grid as unknown as Holder['grid'] };
  }

  private async pass(holder: Holder, id: number, allowed: readonly Code[], idempotencyKey?: string): Promise<void> {
    const { code } = await this.call(
      holder,
      `a pass through turnstile ${id}`,
      ({ turnstile }, options) =>
        turnstile.update(id, { passes: { increment: 1 } }, { ...options, ...(idempotencyKey && { idempotencyKey }) }),
      allowed,
    );
    if (code === 'OK') this.tallies[id].sure++;
    else if (code === 'OUTCOME_UNKNOWN' && allowed !== SHUT_OUT) this.tallies[id].unsure++;
    else if (code === 'UNAUTHORIZED') this.stage.world.reach('an expired token is refused');
  }

  private async call(
    { process, grid }: Holder,
    text: string,
    deed: (tables: Tables, options: CallOptions) => Promise<unknown>,
    allowed: readonly Code[],
  ): Promise<Outcome> {
    const { world } = this.stage;
    const timeoutMs = this.isCalm ? RECOVERY_MS : BURST_TIMEOUT_MS;
    this.calls++;
    this.open++;
    const outcome = await attemptIn(
      world,
      process,
      timeoutMs,
      () => text,
      () => deed(grid.tables, { timeoutMs }),
    );
    this.open--;
    if (!allowed.includes(outcome.code)) {
      const how = outcome.code === 'OK' ? 'was allowed' : `failed with ${outcome.code}: ${outcome.message}`;
      world.scheduler.fail(new Violation('access', `${text} ${how}`));
    }
    return outcome;
  }
}

function secretNumber(number: number): string {
  return `secret number ${number} of the simulated cluster`;
}
