import { GridError } from '../../../src/base/errors.ts';
import { job, procedure } from '../../../src/client/code/define.ts';
import { defineSchema, dimension, fact, t } from '../../../src/schema/index.ts';
import { GAVE_UP } from '../transactions/play.ts';

export const TABLES = {
  tariff: dimension({ columns: { id: t.int(), rate: t.int() }, key: ['id'] }),
  patron: dimension({ columns: { id: t.int(), visits: t.int() }, key: ['id'] }),
  jar: fact({
    columns: { patronId: t.int(), coins: t.int(), sold: t.int() },
    key: ['patronId'],
    references: { patron: { to: 'patron', by: ['patronId'] } },
  }),
  ticket: fact({
    columns: { patronId: t.int(), no: t.int(), call: t.int(), tariffId: t.int(), rate: t.int(), isVisit: t.boolean() },
    key: ['patronId', 'no'],
    references: {
      jar: { to: 'jar', by: ['patronId'], inverse: 'tickets' },
      tariff: { to: 'tariff', by: ['tariffId'] },
    },
  }),
  /** A transaction set a tariff's rate when it saw that a patron had this many tickets. */
  repricing: fact({
    columns: { tariffId: t.int(), rate: t.int(), patronId: t.int(), sold: t.int() },
    key: ['tariffId', 'rate'],
  }),
};

/** A subset of the cluster's, with other positions. */
const schema = defineSchema(TABLES);

export interface Purchase {
  readonly call: number;
  readonly tariffId: number;
  /** It also writes the patron, a dimension row. */
  readonly isVisit: boolean;
  /** It reads the tariff through its own new ticket, and counts the tickets, in place of reads by key. */
  readonly joins: boolean;
  readonly givesUp: boolean;
}

/** Turns a coin into the patron's next ticket, at the tariff's rate. */
export const buy = procedure(schema, 'jar', ({ jar, ticket, tariff, patron }, patronId: number, purchase: Purchase) => {
  const { call, tariffId, isVisit, joins } = purchase;
  const { coins, sold } = jar.get(patronId)!;
  const no = (joins ? ticket.count() : sold) + 1;
  jar.update(patronId, { coins: coins - 1, sold: no });
  ticket.insert({ patronId, no, call, tariffId, rate: 0, isVisit });
  const { rate } = joins ? ticket.get({ patronId, no }, { with: { tariff: true } })!.tariff : tariff.get(tariffId);
  ticket.update({ patronId, no }, { rate });
  if (isVisit) {
    const { visits } = joins ? jar.get(patronId, { with: { patron: true } })!.patron : patron.get(patronId);
    patron.update(patronId, { visits: visits + 1 });
  }
  if (purchase.givesUp) throw new GridError(GAVE_UP, 'the patron has thought better of it');
  return { no, rate };
});

/** At any one moment: all the coins, no visit without its ticket, and each jar once. */
export const census = job(schema, 'jar', {
  with: { patron: true, tickets: true },
  *map({ patronId, coins, patron, tickets }) {
    yield ['coins', coins + tickets.length];
    yield ['unexplained visits', Math.abs(patron.visits - tickets.filter(({ isVisit }) => isVisit).length)];
    yield [`jar ${patronId}`, 1];
  },
  reduce: (left, right) => left + right,
});
