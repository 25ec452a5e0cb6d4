import { expect } from 'chai';
import fc from 'fast-check';
import {
  DAY_MS,
  FIRST_DAY,
  formatDate,
  formatTimestamp,
  LAST_DAY,
  millisOfTimestamp,
  parseDate,
  parseTimestamp,
  timestampOfDate,
} from '../../src/schema/time.ts';
import { ValueError } from '../../src/schema/values.ts';

describe('dates', () => {
  it('agrees with Date around every new year and leap day from 1 to 9999, and on all days of 2023 and 2024', () => {
    const days = Array.from({ length: 731 }, (_, day) => Date.parse('2023-01-01') / DAY_MS + day);
    for (let year = 1; year <= 9999; year++) {
      for (const date of ['01-01', '02-28', '12-30']) {
        const day = Date.parse(`${String(year).padStart(4, '0')}-${date}`) / DAY_MS;
        days.push(day, day + 1);
      }
    }
    const wrong = days.filter((day) => {
      const text = new Date(day * DAY_MS).toISOString().slice(0, 10);
      return formatDate(day) !== text || parseDate(text) !== day;
    });
    expect(wrong).to.deep.equal([]);
    expect([formatDate(FIRST_DAY), formatDate(LAST_DAY)]).to.deep.equal(['0001-01-01', '9999-12-31']);
  });

  it('refuses days that do not exist, and other spellings', () => {
    for (const text of [
      '2023-02-29',
      '1900-02-29',
      '2024-04-31',
      '2024-12-32',
      '0000-12-31',
      '2024-13-01',
      '2024-00-10',
      '2024-1-01',
      '2024-01-01T00:00',
      '2024/01/01',
      '20x4-01-01',
      '',
    ]) {
      expect(() => parseDate(text), text).to.throw(ValueError);
    }
  });
});

describe('timestamps', () => {
  it('keeps microseconds in any year, and agrees with Date on the rest', () => {
    const nearUnsafe = fc
      .integer({ min: -3, max: 3 })
      .chain((step) => fc.constantFrom(9_007_199_254_740 + step, -9_007_199_254_740 + step, step));
    const moments = fc.oneof(fc.integer({ min: FIRST_DAY * DAY_MS, max: (LAST_DAY + 1) * DAY_MS - 1 }), nearUnsafe);
    fc.assert(
      fc.property(moments, fc.integer({ min: 1, max: 999 }), (ms, micros) => {
        const date = new Date(ms);
        expect(parseTimestamp(date.toISOString())).to.equal(timestampOfDate(date));
        const text = date.toISOString().replace('Z', `${String(micros).padStart(3, '0')}Z`);
        const cell = parseTimestamp(text);
        expect(BigInt(cell)).to.equal(BigInt(ms) * 1000n + BigInt(micros));
        expect(typeof cell === 'number').to.equal(Number.isSafeInteger(Number(cell)));
        expect(millisOfTimestamp(cell)).to.equal(ms);
        expect(formatTimestamp(cell)).to.equal(text);
      }),
      { seed: 2, numRuns: 3000 },
    );
  });

  it('reads offsets, and takes text without one as UTC', () => {
    const noon = Date.UTC(2024, 4, 17, 12) * 1000;
    for (const time of [
      'T12:00',
      ' 12:00:00',
      'T12:00:00.000000000Z',
      ' 14:00:00+02',
      'T06:30:00-05:30',
      'T17:45+0545',
      ' 12:53:28+00:53:28',
    ]) {
      expect(parseTimestamp(`2024-05-17${time}`), time).to.equal(noon);
    }
    expect(parseTimestamp('1970-01-02')).to.equal(DAY_MS * 1000);
  });

  it('refuses what it would have to round or guess', () => {
    for (const text of [
      '2024-05-17T12:00:00.0000001Z',
      '2024-05-17T24:00',
      '2024-05-17T12:00:60',
      '2024-02-30T00:00',
      'May 17, 2024',
      '2024-05-17T12:00 CET',
      '0001-01-01T00:00+01',
      '9999-12-31T23:30-01',
    ]) {
      expect(() => parseTimestamp(text), text).to.throw(ValueError);
    }
    for (const date of [new Date(NaN), new Date('+010000-01-01'), new Date('0000-12-31')]) {
      expect(() => timestampOfDate(date)).to.throw(ValueError, 'years 1 to 9999');
    }
  });
});
