import { GridError } from '../../../src/base/errors.ts';
import type { UntypedRow } from '../../../src/client/api.ts';
import { dimension, fact, t } from '../../../src/schema/index.ts';
import { checkRules } from '../../checkers/rules.ts';
import type { Dice } from '../../world/dice.ts';
import type { Stage } from '../feature.ts';
import { type Caller, GAVE_UP, type Job, loading, type Play, type Race, type Tables } from './play.ts';

const GUARDS = [0, 1];
const ROOMS = [0, 1, 2];
const DAYS = [0, 1, 2];
const WINGS = 2;

/** Ways to ask whether a wing has a booking on a day. */
const SEARCHES: readonly ((tables: Tables, day: number, wing: unknown) => Promise<number>)[] = [
  ({ booking }, day, wing) => booking.count({ where: { day, room: { wing } } }),
  async ({ booking }, day, wing) => (await booking.find({ where: { day, room: { wing } }, limit: 1 })).length,
  ({ room }, day, wing) => room.count({ where: { wing, bookings: { some: { day } } } }),
];

/**
 * Rules that no constraint holds, and that each transaction checks for itself: a guard is on duty, a guest has one
 * booking at most, and so has a wing on one day. Rivals write different rows, so only their reads make them conflict.
 */
export class Bookings implements Play {
  readonly tables: Play['tables'];
  private readonly dice: Dice;
  private numbers: number = 0;

  constructor({ dice }: Stage) {
    this.dice = dice;
    const guard = { columns: { id: t.int(), onDuty: t.boolean() }, key: ['id'] } as const;
    this.tables = {
      guard: dice.chance(0.5) ? fact(guard) : dimension(guard),
      room: dimension({ columns: { id: t.int(), wing: t.int() }, key: ['id'] }),
      booking: fact({
        columns: { day: t.int(), no: t.int(), roomId: t.int(), guest: t.int().nullable() },
        key: ['day', 'no'],
        partitionBy: ['day'],
        references: { room: { to: 'room', by: ['roomId'], inverse: 'bookings' } },
        indexes: dice.some([['guest'], ['roomId']] as const, 0.5),
      }),
    };
  }

  load(): Job {
    return loading(async ({ tables, options }) => {
      await tables.guard.insertMany(
        GUARDS.map((id) => ({ id, onDuty: true })),
        options,
      );
      await tables.room.insertMany(
        ROOMS.map((id) => ({ id, wing: id % WINGS })),
        options,
      );
    });
  }

  drawRace(): Race {
    const { dice } = this;
    const witness = (): Job => this.inspect();
    const race = (opening: Job, rival: () => Job): Race => ({
      opening,
      transaction: rival,
      rival,
      witness,
      endsWithWitness: true,
    });
    let turn = dice.int(0, 5);
    const next = (choices: readonly number[]): number => choices[turn++ % choices.length];
    const day = dice.pick(DAYS);
    switch (dice.pick(['guards', 'guest', 'wing', 'wing'])) {
      case 'guards':
        return race(recall(), () => this.leave(next(GUARDS)));
      case 'guest':
        return race(cancel({}), () => this.book(next(DAYS), day));
      default:
        return race(cancel({ day, roomId: { ne: dice.pick([-1, ...ROOMS]) } }), () =>
          dice.chance(0.6) ? this.book(day, null) : this.moveRoom(),
        );
    }
  }

  audit(): Job[] {
    return [this.inspect()];
  }

  private leave(id: number): Job {
    const byKey = this.dice.chance(0.7);
    return this.careful(`guard ${id} leaves`, async ({ guard }, dally) => {
      const isCovered = byKey
        ? (await guard.get(1 - id))!.onDuty
        : (await guard.count({ where: { onDuty: true, id: { ne: id } } })) > 0;
      await dally();
      if (isCovered) await guard.update(id, { onDuty: false });
    });
  }

  private book(day: number, guest: number | null): Job {
    const [roomId, search, no] = [this.dice.pick(ROOMS), this.dice.pick(SEARCHES), this.numbers++];
    return this.careful(`book room ${roomId} on day ${day} for guest ${guest}`, async (tables, dally) => {
      const { wing } = (await tables.room.get(roomId))!;
      if ((await search(tables, day, wing)) > 0) return;
      if (guest !== null && (await tables.booking.count({ where: { guest } })) > 0) return;
      await dally();
      await tables.booking.insert({ day, no, roomId, guest });
    });
  }

  /** It writes first, and then looks at what that has done to the joins. */
  private moveRoom(): Job {
    const id = this.dice.pick(ROOMS);
    return this.careful(`move room ${id} to the other wing`, async ({ room, booking }, dally) => {
      await room.update(id, (draft: UntypedRow) => void (draft.wing = ((draft.wing as number) + 1) % WINGS));
      const groupBy = { day: 'day', wing: 'room.wing' };
      const crowded = await booking.aggregate({ groupBy, select: { n: { count: true } }, having: { n: { gt: 1 } } });
      await dally();
      if (crowded.length > 0) throw new GridError(GAVE_UP, 'the wing is taken');
    });
  }

  private careful(text: string, body: (tables: Tables, dally: () => Promise<void>) => Promise<void>): Job {
    const run = (caller: Caller): Promise<void> => caller.transact((tables) => body(tables, () => caller.dally()));
    return { text, writes: true, earns: [GAVE_UP], run };
  }

  private inspect(): Job {
    return {
      text: 'inspect the rules',
      writes: false,
      run: (caller) =>
        caller.transact(async ({ guard, booking }) =>
          checkRules(...(await Promise.all([guard.getMany(GUARDS), booking.find({ with: { room: true } })]))),
        ),
    };
  }
}

function recall(): Job {
  const guards = GUARDS.map((id) => ({ id, onDuty: true }));
  const run = ({ tables, options }: Caller): Promise<number> => tables.guard.putMany(guards, options);
  return { text: 'recall the guards', writes: true, isStepwise: true, run };
}

function cancel(where: UntypedRow): Job {
  const run = ({ tables, options }: Caller): Promise<number> => tables.booking.deleteMany({ where, ...options });
  return { text: `cancel ${JSON.stringify(where)}`, writes: true, isStepwise: true, run };
}
