import { expect } from 'chai';
import { checkReplay, type Question } from '../../sim/checkers/replay.ts';
import { checkVersions, type Version, type Written } from '../../sim/checkers/versions.ts';
import { deed, verdictOf } from './hand-made.ts';

const row = (tag: number, parentId: number | null = null) => ({ id: 0, tag, parentId });
const version = (tag: number, from: number, until = Infinity, parentId: number | null = null) => ({
  row: row(tag, parentId),
  from,
  until,
});

describe('the checker of histories', () => {
  /** With no tag it is a delete. */
  const write = (start: number, end: number, tag?: number, code = 'OK', tables = ['desk']): Written => ({
    deed: deed(start, end, code),
    entries: tables.map((table) => ({ table, id: 0, row: tag === undefined ? undefined : row(tag) })),
  });
  const verdict = (writes: Written[], desk: Version[], party: Version[] = [], skew = 0) =>
    verdictOf(() =>
      checkVersions(
        writes,
        new Map([
          ['desk0', desk],
          ['party0', party],
        ]),
        { earliest: -skew, latest: skew },
      ),
    );
  const two = [write(0, 10, 1), write(20, 30, 2)];

  it('accepts versions and gaps that the writes explain', () => {
    expect(verdict(two, [version(1, 5, 25), version(2, 25)])).to.equal('fine');
    expect(verdict([...two, write(12, 18)], [version(1, 5, 15), version(2, 25)])).to.equal('fine');
    expect(verdict([write(0, 10, 1, 'OUTCOME_UNKNOWN')], [version(1, 500)])).to.equal('fine');
    expect(verdict([write(0, 10, 1, 'OUTCOME_UNKNOWN')], [])).to.equal('fine');
  });

  it('finds a version that is missing, doubled or refused', () => {
    expect(verdict(two, [version(2, 25)])).to.equal('history');
    expect(verdict([two[0]], [version(1, 5, 6), version(1, 6)])).to.equal('history');
    expect(verdict([write(0, 10, 1, 'UNAVAILABLE')], [version(1, 5)])).to.equal('history');
  });

  it('finds wrong times and a wrong order', () => {
    expect(verdict(two, [version(1, 5, 40), version(2, 40)])).to.equal('history');
    expect(verdict(two, [version(1, 5, 40), version(2, 40)], [], 100)).to.equal('fine');
    expect(verdict(two, [version(2, 5, 25), version(1, 25)], [], 100)).to.equal('history');
    expect(verdict(two, [version(1, 5, 26), version(2, 25)])).to.equal('history');
    expect(verdict([write(0, 10, 1, 'OK', ['desk', 'party'])], [version(1, 5)], [version(1, 6)])).to.equal('history');
  });

  it('finds a gap with no delete, and a delete with no gap', () => {
    expect(verdict([...two, write(40, 50)], [version(1, 5, 15), version(2, 25, 45)])).to.equal('history');
    expect(verdict([two[0], write(40, 50)], [version(1, 5)])).to.equal('history');
  });
});

describe('the replay of a history', () => {
  const histories = new Map([
    ['party0', [version(1, 0, 10), version(2, 10, 30)]],
    ['trade0', [version(3, 5, 20, 0)]],
  ]);
  const verdict = (table: string, kind: Question['kind'], time: number, answer: unknown) =>
    verdictOf(() => checkReplay({ question: { table, kind, id: 0, time }, deed: deed(0, 1, 'OK', answer) }, histories));
  const joined = (partyTag: number) => ({ ...row(3, 0), parent: { ...row(partyTag), parent: null } });

  it("joins a row to its parent's version of that time", () => {
    expect([verdict('trade', 'get', 9, joined(1)), verdict('trade', 'find', 10, [joined(2)])]).to.deep.equal([
      'fine',
      'fine',
    ]);
    expect([verdict('trade', 'get', 9, joined(2)), verdict('trade', 'find', 10, [joined(1)])]).to.deep.equal([
      'as-of',
      'as-of',
    ]);
  });

  it('knows when a row was not there', () => {
    expect([verdict('trade', 'get', 4, undefined), verdict('trade', 'get', 20, joined(2))]).to.deep.equal([
      'fine',
      'as-of',
    ]);
    expect(verdict('party', 'children', 19, { ...row(2), children: [row(3, 0)] })).to.equal('fine');
    expect(verdict('party', 'children', 19, { ...row(2), children: [] })).to.equal('as-of');
  });

  it('groups by the parents of that time', () => {
    expect(verdict('trade', 'aggregate', 9, [{ group: 1, tags: 3 }])).to.equal('fine');
    expect(verdict('trade', 'aggregate', 9, [{ group: 2, tags: 3 }])).to.equal('as-of');
  });
});
