import { expect } from 'chai';
import fc from 'fast-check';
import { decimalPlaces, formatDecimal, parseDecimal } from '../../src/schema/decimal.ts';
import { ValueError } from '../../src/schema/values.ts';

const runs = { seed: 1, numRuns: 3000 };
const units = fc
  .integer({ min: 1, max: 60 })
  .chain((digits) => fc.bigInt(-(10n ** BigInt(digits)), 10n ** BigInt(digits)));
const canonical = (value) => (Number.isSafeInteger(Number(value)) ? Number(value) : value);

function outcome(value, scale) {
  try {
    return parseDecimal(value, scale);
  } catch (error) {
    return error.name;
  }
}

describe('decimals', () => {
  it('formats as Intl does, and parses that back', () => {
    const formats = Array.from(
      { length: 21 },
      (_, scale) =>
        new Intl.NumberFormat('en', { useGrouping: false, minimumFractionDigits: scale, maximumFractionDigits: scale }),
    );
    fc.assert(
      fc.property(units, fc.nat(20), (value, scale) => {
        const text = formats[scale].format(`${value}e-${scale}`);
        expect(formatDecimal(canonical(value), scale)).to.equal(text);
        expect(parseDecimal(text, scale)).to.equal(canonical(value));
        expect(parseDecimal(text, scale + 3)).to.equal(canonical(value * 1000n));
        expect(parseDecimal(`${value}e-${scale}`, scale)).to.equal(canonical(value));
        if (scale > 0 && value % 10n !== 0n) expect(outcome(text, scale - 1)).to.equal('ValueError');
      }),
      runs,
    );
  });

  it('takes a number exactly as its shortest text', () => {
    const short = fc.tuple(fc.maxSafeInteger(), fc.nat(18)).map(([digits, places]) => Number(`${digits}e-${places}`));
    fc.assert(
      fc.property(fc.oneof(fc.double(), short), fc.nat(18), (value, scale) => {
        expect(outcome(value, scale)).to.deep.equal(outcome(value.toExponential(), scale));
      }),
      runs,
    );
    expect(parseDecimal(1.1, 2)).to.equal(110);
    expect(parseDecimal(1e21, 0)).to.equal(10n ** 21n);
    expect(parseDecimal(1.5e-7, 8)).to.equal(15);
    expect(() => parseDecimal(0.1 + 0.2, 2)).to.throw(ValueError, '0.30000000000000004 has more than 2 decimal places');
  });

  it('reads every spelling, and has one zero', () => {
    const spellings = {
      '+1.5': 150,
      '.5': 50,
      '-.5': -50,
      '5.': 500,
      '007.500000': 750,
      '1E2': 10_000,
      '-0.00': 0,
      '0e999999': 0,
    };
    for (const [text, cell] of Object.entries(spellings)) expect(parseDecimal(text, 2), text).to.deep.equal(cell);
    expect(parseDecimal(-0, 2)).to.deep.equal(0);
  });

  it('refuses what is not a decimal, or is absurdly large or small', () => {
    const bad = [
      '',
      '-',
      '.',
      '-.',
      'e5',
      '1e',
      '1.2.3',
      ' 1',
      '1,5',
      '0x10',
      '１',
      'NaN',
      NaN,
      Infinity,
      '1e999999999',
      '1e-999999999',
      '9'.repeat(1e6),
    ];
    for (const value of bad) expect(outcome(value, 2), String(value).slice(0, 20)).to.equal('ValueError');
  });

  it('counts the places that a value needs', () => {
    expect(['1.250', '100', '0.000', 1e-7, '12e-1'].map(decimalPlaces)).to.deep.equal([2, 0, 0, 7, 1]);
  });
});
