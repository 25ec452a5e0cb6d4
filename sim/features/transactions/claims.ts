import type { UntypedRow } from '../../../src/client/api.ts';
import { dimension, fact, t } from '../../../src/schema/index.ts';
import { checkClaims, type Move } from '../../checkers/claims.ts';
import type { Dice } from '../../world/dice.ts';
import { WALL_START } from '../../world/process.ts';
import { Violation } from '../../world/violation.ts';
import type { World } from '../../world/world.ts';
import type { Stage } from '../feature.ts';
import { type Caller, type Job, loading, type Play, type Race } from './play.ts';

const CLAIMANTS = 4;
const CLUBS = [...Array(CLAIMANTS).keys()];

type Run = (caller: Caller) => Promise<unknown>;
/** The ways to make each kind of move, for one value. Those that look resolve to the holder. */
type Ways = (claimant: number) => Readonly<{ [Kind in Move['kind']]: readonly Run[] }>;

/** Rows race for one unique value, and partitions for one key. Each race has a value of its own. */
export class Claims implements Play {
  readonly tables: Play['tables'];
  private readonly world: World;
  private readonly dice: Dice;
  private readonly moves: Move[][] = [];
  private readonly lastLooks: (() => Job)[] = [];

  constructor({ world, dice }: Stage) {
    this.world = world;
    this.dice = dice;
    const member = {
      columns: { id: t.int(), handle: t.int().nullable(), expiresAt: t.timestamp().nullable() },
      key: ['id'],
      unique: { handle: ['handle'] },
      ttl: { column: 'expiresAt' },
    } as const;
    this.tables = {
      member: dice.chance(0.5) ? fact(member) : dimension(member),
      club: fact({ columns: { id: t.int() }, key: ['id'] }),
      badge: fact({
        columns: { id: t.int(), clubId: t.int() },
        key: ['id'],
        partitionBy: ['clubId'],
        references: { club: { to: 'club', by: ['clubId'], inverse: 'badges', onDelete: 'cascade' } },
      }),
    };
  }

  load(): Job {
    return loading(({ tables, options }) =>
      tables.club.insertMany(
        CLUBS.map((id) => ({ id })),
        options,
      ),
    );
  }

  drawRace(): Race {
    const { dice } = this;
    const moves: Move[] = [];
    const value = this.moves.push(moves);
    const isKey = dice.chance(0.4);
    const ways = isKey ? badgeWays(value) : handleWays(value);
    const job = (kind: Move['kind'], claimant: number): Job => {
      const runs = ways(claimant)[kind];
      const way = dice.int(0, runs.length - 1);
      return {
        text: `${isKey ? 'badge' : 'handle'} ${value}: ${kind} for ${claimant}, way ${way}`,
        writes: kind !== 'look',
        isStepwise: true,
        earns: kind === 'claim' ? ['DUPLICATE_KEY'] : [],
        run: runs[way],
        ended: (deed) => moves.push({ kind, claimant, deed }),
      };
    };
    let claimants = 0;
    const claim = (): Job => job('claim', claimants++ % CLAIMANTS);
    const other = (): Job =>
      job(dice.pick(['seize', 'release', 'release']), dice.int(0, Math.min(claimants, CLAIMANTS - 1)));
    const witness = (): Job => job('look', 0);
    this.lastLooks.push(witness);
    const rival = (): Job => (dice.chance(0.05) ? this.visit(-value) : dice.chance(0.65) ? claim() : other());
    return { transaction: claim, rival, witness };
  }

  audit(): Job[] {
    return this.lastLooks.map((look) => look());
  }

  check(): void {
    this.moves.forEach(checkClaims);
  }

  /** A member who expires, and must take its entry along. */
  private visit(id: number): Job {
    const row = { id, handle: id, expiresAt: new Date(WALL_START + this.world.now + this.dice.spread(20, 1500)) };
    return { text: `a visit by ${id}`, writes: true, run: ({ tables, options }) => tables.member.put(row, options) };
  }
}

function handleWays(handle: number): Ways {
  const first = handle * CLAIMANTS;
  const holderAmong = (rows: readonly (UntypedRow | undefined)[]): number | undefined =>
    onlyOne(rows.flatMap((row) => (row?.handle === handle ? [(row.id as number) - first] : [])));
  return (claimant) => {
    const id = first + claimant;
    const row = { id, handle };
    return {
      claim: [
        ({ tables, options }) => tables.member.put(row, options),
        ({ tables, options }) => tables.member.upsert(row, options),
        ({ tables, options }) => tables.member.putMany([row], options),
        (caller) => caller.transact(({ member }) => member.put(row).then(() => caller.dally())),
      ],
      seize: [
        (caller) =>
          caller.transact(async ({ member }) => {
            const holder = await member.getBy('handle', handle);
            await caller.dally();
            if (holder !== undefined) await member.update(holder.id, { handle: null });
            await member.put(row);
          }),
      ],
      release: [
        ({ tables, options }) => tables.member.delete(id, options),
        ({ tables, options }) => tables.member.put({ id, handle: null }, options),
        ({ tables, options }) => tables.member.updateMany({ where: { id }, set: { handle: null }, ...options }),
      ],
      look: [
        async ({ tables, options }) => {
          const found = await tables.member.getBy('handle', handle, options);
          if (found !== undefined && found.handle !== handle) throw new Violation('unique', 'getBy finds another row');
          return holderAmong([found]);
        },
        async ({ tables, options }) => holderAmong(await tables.member.find({ where: { handle }, ...options })),
      ],
    };
  };
}

function badgeWays(id: number): Ways {
  const holderAmong = (rows: readonly (UntypedRow | undefined)[]): number | undefined =>
    onlyOne(rows.flatMap((row) => (row === undefined ? [] : [row.clubId as number])));
  return (clubId) => {
    const row = { id, clubId };
    return {
      claim: [
        ({ tables, options }) => tables.badge.insert(row, options),
        ({ tables, options }) => tables.badge.insertMany([row], options),
      ],
      seize: [
        ({ tables, options }) => tables.badge.put(row, options),
        ({ tables, options }) => tables.badge.upsert(row, options),
      ],
      release: [({ tables, options }) => tables.badge.deleteMany({ where: row, ...options })],
      look: [
        async ({ tables, options }) => holderAmong([await tables.badge.get(id, options)]),
        async ({ tables, options }) =>
          holderAmong(await tables.badge.getMany([id], { with: { club: true }, ...options })),
        async ({ tables, options }) => {
          const clubs = await tables.club.find({ with: { badges: { where: { id } } }, ...options });
          return holderAmong(clubs.flatMap(({ badges }) => badges as UntypedRow[]));
        },
      ],
    };
  };
}

function onlyOne(holders: readonly number[]): number | undefined {
  if (holders.length > 1) throw new Violation('unique', `claimants ${holders.join(' and ')} hold one value`);
  return holders[0];
}
