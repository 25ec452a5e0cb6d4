import { expect } from 'chai';
import { checkFound, checkShops } from '../../sim/checkers/cascades.ts';
import { checkClaims, type Move } from '../../sim/checkers/claims.ts';
import { checkRules } from '../../sim/checkers/rules.ts';
import { checkTotals } from '../../sim/checkers/totals.ts';
import { deed, verdictOf } from './hand-made.ts';

describe('the checker of totals', () => {
  const verdict = (found: object, inHand = {}) =>
    verdictOf(() => checkTotals('find', found, inHand, { cash: 10, gold: 20, silver: 30 }));

  it('wants all of each currency that a read sees, less what its transaction holds', () => {
    expect([verdict({ cash: 10, gold: 20 }), verdict({ cash: 7 }, { cash: 3 })]).to.deep.equal(['fine', 'fine']);
    expect([verdict({ cash: 10, gold: 21 }), verdict({ cash: 10 }, { cash: 3 })]).to.deep.equal(['totals', 'totals']);
  });
});

describe('the checker of write skew', () => {
  const booking = (day: number, wing: number, guest: number | null = null) => ({ day, guest, room: { wing } });
  const verdict = (duty: boolean[], ...bookings: ReturnType<typeof booking>[]) =>
    verdictOf(() =>
      checkRules(
        duty.map((onDuty) => ({ onDuty })),
        bookings,
      ),
    );

  it('accepts rows that keep the rules', () => {
    expect(verdict([false, true], booking(0, 0), booking(0, 1), booking(1, 0, 7))).to.equal('fine');
  });

  it('finds each rule broken', () => {
    expect(verdict([false, false])).to.equal('write-skew');
    expect(verdict([true], booking(0, 1), booking(0, 1))).to.equal('write-skew');
    expect(verdict([true], booking(0, 0, 7), booking(1, 1, 7))).to.equal('write-skew');
  });
});

describe('the checker of claims', () => {
  const move = (kind: Move['kind'], claimant: number, start: number, end: number, code = 'OK') => ({
    kind,
    claimant,
    deed: deed(start, end, code),
  });
  const look = (holder: number | undefined, at: number): Move => ({
    kind: 'look',
    claimant: 0,
    deed: deed(at, at + 1, 'OK', holder),
  });
  const verdict = (...moves: Move[]) => verdictOf(() => checkClaims(moves));

  it('wants one winner, no more and no fewer', () => {
    expect(verdict(move('claim', 0, 0, 5), move('claim', 1, 0, 5, 'DUPLICATE_KEY'), look(0, 6))).to.equal('fine');
    expect(verdict(move('claim', 0, 0, 5), move('claim', 1, 0, 5))).to.equal('unique');
    expect(verdict(move('claim', 0, 0, 5, 'DUPLICATE_KEY'), move('claim', 1, 0, 5, 'CONFLICT'))).to.equal('unique');
  });

  it("frees a value by its holder's release alone", () => {
    const after = (releaser: number) =>
      verdict(move('claim', 0, 0, 1), move('release', releaser, 2, 3), move('claim', 1, 4, 5));
    expect([after(0), after(2)]).to.deep.equal(['fine', 'unique']);
  });

  it('wants a look to find the holder, who may have had no answer', () => {
    const seized = [move('claim', 0, 0, 1), move('seize', 1, 2, 3, 'OUTCOME_UNKNOWN')];
    expect(verdict(...seized, look(0, 4), look(1, 6))).to.equal('fine');
    expect(verdict(...seized, look(1, 4), look(0, 6))).to.equal('unique');
    expect(verdict(...seized, look(undefined, 4))).to.equal('unique');
  });
});

describe('the checker of cascades', () => {
  const clerk = { id: 10, shopId: 1 };
  const whole = {
    shops: [{ id: 1, managerId: 10 }],
    clerks: [clerk],
    sales: [{ id: 5, clerkId: 10, clerk }],
    items: [{ saleId: 5, no: 0, fromId: null }],
  };
  const verdict = (rows: object, sales: number[] = [], closedShops: number[] = []) =>
    verdictOf(() => checkShops({ ...whole, ...rows }, { sales: new Set(sales), closedShops: new Set(closedShops) }));

  it('accepts rows that refer to each other', () => {
    expect(verdict({}, [5], [2])).to.equal('fine');
  });

  it('finds a dangling reference, and a join from another moment', () => {
    for (const table of ['shops', 'clerks', 'sales']) expect(verdict({ [table]: [] }), table).to.equal('foreign-keys');
    expect(verdict({ sales: [{ id: 5, clerkId: 10, clerk: { id: 10, shopId: 0 } }] })).to.equal('snapshot');
    expect(verdict({ sales: [{ id: 5, clerkId: 10, clerk: null }] })).to.equal('snapshot');
  });

  it('finds a delete that took too much or too little', () => {
    expect([verdict({}, [6]), verdict({}, [], [1])]).to.deep.equal(['cascades', 'cascades']);
  });

  it('finds a write that misses a stored row', () => {
    const verdicts = ['OK', 'UNAVAILABLE', 'MISSING_REFERENCE'].map((code) =>
      verdictOf(() => checkFound(deed(0, 1, code))),
    );
    expect(verdicts).to.deep.equal(['fine', 'fine', 'foreign-keys']);
  });
});
