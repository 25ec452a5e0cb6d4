import { expect } from 'chai';
import fc from 'fast-check';
import { checkDependencies } from '../../sim/checkers/dependencies.ts';
import { settle, Turn } from '../../sim/checkers/turns.ts';
import { deed, verdictOf } from './hand-made.ts';

let clients = 0;

/** Steps read as `x=1,2` for a look at a list, and `x+3` for an append. */
function turnOf(steps: string) {
  const turn = new Turn();
  for (const step of steps.split(' ')) {
    const [name, rest] = step.split(/[=+]/);
    if (step.includes('+')) turn.add(name, Number(rest));
    else turn.see(name, rest === '' ? [] : rest.split(',').map(Number));
  }
  return turn;
}

/** By default calls overlap, and each has a client of its own. Runs of one callback are separated by `|`. */
function call(steps: string, { start = 0, end = 100, code = 'OK', client = `c${clients++}` } = {}) {
  return settle({ ...deed(start, end, code), client }, steps.split(' | ').map(turnOf));
}

const verdict = (...calls: ReturnType<typeof call>[]) => verdictOf(() => checkDependencies(calls.flat()));

describe('the checker of list appends', () => {
  it('accepts any serial history, however its calls overlap', () => {
    const step = fc.tuple(fc.constantFrom('x', 'y', 'z'), fc.boolean());
    const calls = fc.array(fc.tuple(fc.array(step, { minLength: 1, maxLength: 4 }), fc.nat(5), fc.nat(5)));
    fc.assert(
      fc.property(calls, (drawn) => {
        const lists: Record<string, number[]> = { x: [], y: [], z: [] };
        let element = 0;
        const history = drawn.map(([steps, before, after], at) => {
          const texts = steps.map(([name, appends]) => {
            const look = `${name}=${lists[name].join()}`;
            if (appends) lists[name].push(++element);
            return appends ? `${look} ${name}+${element}` : look;
          });
          return call(texts.join(' '), { start: at - before, end: at + after, client: `c${at % 2}` });
        });
        expect(verdict(...history.reverse())).to.equal('fine');
      }),
      { seed: 1 },
    );
  });

  it('finds a lost update', () => {
    expect(verdict(call('x= x+1'), call('x= x+2'))).to.equal('serializable');
  });

  it('finds cycles of writes, of reads from each other, and of write skew', () => {
    expect(verdict(call('x= x+1 y=4 y+2'), call('x=1 x+3 y= y+4'))).to.equal('serializable');
    expect(verdict(call('x+1 y=2'), call('y+2 x=1'))).to.equal('serializable');
    expect(verdict(call('x= y+1'), call('y= x+2'))).to.equal('serializable');
    expect(verdict(call('x=2 y+1'), call('y= x+2'))).to.equal('fine');
  });

  it('finds reads of aborted, intermediate and invented writes', () => {
    expect(verdict(call('x+1', { code: 'CONFLICT' }), call('x=1'))).to.equal('serializable');
    expect(verdict(call('x+1 | x+2'), call('x=1'))).to.equal('serializable');
    expect(verdict(call('x+1 | x+2'), call('x=2'))).to.equal('fine');
    expect(verdict(call('x+1 x+2'), call('x=1'))).to.equal('serializable');
    expect(verdict(call('y+1'), call('x=1'))).to.equal('serializable');
  });

  it('lets an unknown outcome apply late or never, but not in part', () => {
    const unknown = call('x+1 y+2', { end: 1, code: 'OUTCOME_UNKNOWN' });
    expect(verdict(unknown, call('x= y=', { start: 2, end: 3 }))).to.equal('fine');
    expect(verdict(unknown, call('x= y=', { start: 2, end: 3 }), call('x=1 y=2', { start: 4 }))).to.equal('fine');
    expect(verdict(unknown, call('x=1 y='))).to.equal('snapshot');
  });

  it('finds a torn snapshot, even in a callback that ran again', () => {
    expect(verdict(call('x+1 y+2'), call('x= y=2 | x=1 y=2'))).to.equal('snapshot');
    expect(verdict(call('x+1'), call('y+2'), call('x=1 y='), call('x= y=2'))).to.equal('snapshot');
  });

  it('finds a read that misses what had ended before it began', () => {
    expect(verdict(call('x+1', { end: 1 }), call('x= y=', { start: 2 }))).to.equal('linearizable');
    expect(verdict(call('x+1'), call('x=1', { end: 1 }), call('x=', { start: 2 }))).to.equal('linearizable');
  });

  it('keeps writers in their order in real time', () => {
    const overlapping = call('x= y=2 z+3');
    expect(verdict(call('x+1', { end: 1 }), call('y+2', { start: 2 }), overlapping)).to.equal('serializable');
    expect(verdict(call('x+1', { end: 3 }), call('y+2', { start: 2 }), overlapping)).to.equal('fine');
  });

  it("keeps one client's writes in order in a snapshot", () => {
    const writes = (client: string) => [call('x+1', { end: 1, client: 'a' }), call('y+2', { start: 2, client })];
    expect(verdict(...writes('a'), call('x= y=2'))).to.equal('snapshot');
    expect(verdict(...writes('b'), call('x= y=2'))).to.equal('fine');
  });

  it('wants repeatable reads, and own writes shown', () => {
    expect(verdictOf(() => turnOf('x=1 x+2 x=1,2'))).to.equal('fine');
    expect(verdictOf(() => turnOf('x=1 x=1,2'))).to.equal('snapshot');
    expect(verdictOf(() => turnOf('x=1 x+2 x=1'))).to.equal('snapshot');
  });
});
