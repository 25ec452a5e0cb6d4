import { ValueError } from '../../schema/values.ts';
import { Ambiguity, Convention } from './convention.ts';
import { excerpt } from '../file-error.ts';

export type DecimalMark = 'point' | 'comma';

const DIGITS = /^-?\d+$/;
const SIGNED = /^([+\-\u2212]?)(.*?)(e[+-]?\d+)?$/is;
const SPELLINGS: Readonly<Record<DecimalMark, RegExp>> = {
  point: /^(\d*|[1-9]\d{0,2}(?:[,'’ \u00a0\u202f]\d{3})+)(?:\.(\d*))?$/,
  comma: /^(\d*|[1-9]\d{0,2}(?:[.'’ \u00a0\u202f]\d{3})+)(?:,(\d+))?$/,
};
const [COMMA, MINUS, POINT, ZERO, NINE] = [0x2c, 0x2d, 0x2e, 0x30, 0x39];
const POWERS = Array.from({ length: 16 }, (_, exponent) => Number(`1e${exponent}`));
const WITH_POINT = /^-?\d{1,30}(?:\.\d{1,30})?$/;
const LONGEST_NUMBER = 1000;
const NOT_FINITE = /^(?:nan|([+-]?)inf(?:inity)?)$/i;

/** Reads one file's numbers, with either decimal mark and with or without groups of thousands. */
export class NumberText {
  readonly mark: Convention<DecimalMark>;
  private readonly presumesPoint: boolean;

  constructor(mark: DecimalMark | undefined, separator: string | undefined) {
    this.mark = new Convention('decimal mark', '--decimal', mark);
    // Spreadsheets separate with semicolons where the decimal mark is a comma, and there 1.234 is over a thousand.
    this.presumesPoint = separator !== ';';
  }

  /**
   * The usual number, without making a string of it: plain digits that fit a float, times 10 to the `scale`. NaN for
   * any other, and for a fraction until the file's decimal mark is settled.
   */
  units(source: string, start: number, end: number, scale: number): number {
    const first = source.charCodeAt(start) === MINUS ? start + 1 : start;
    let units = 0;
    let mark = -1;
    for (let at = first; at < end; at++) {
      const code = source.charCodeAt(at);
      if (code >= ZERO && code <= NINE) units = units * 10 + (code - ZERO);
      else if (mark < 0 && at > first && this.isMark(code)) mark = at;
      else return NaN;
    }
    const places = mark < 0 ? 0 : end - mark - 1;
    if (first === end || mark === end - 1 || places > scale || scale >= POWERS.length) return NaN;
    units *= POWERS[scale - places];
    if (units >= POWERS[POWERS.length - 1]) return NaN;
    return first === start ? units : 0 - units;
  }

  integer(text: string): string {
    if (DIGITS.test(text)) return text;
    const whole = /^(-?\d+)(?:\.0*)?$/.exec(this.plain(text, false));
    if (whole === null) throw new ValueError(`${excerpt(text)} is not a whole number written out in digits`);
    return whole[1];
  }

  decimal(text: string): string {
    return DIGITS.test(text) ? text : this.plain(text, this.presumesPoint);
  }

  float(text: string): number {
    if (this.mark.choice === 'point' && WITH_POINT.test(text)) return Number(text);
    const special = NOT_FINITE.exec(text);
    if (special !== null) return special[1] === undefined ? NaN : Number(`${special[1]}Infinity`);
    const plain = this.decimal(text);
    const value = Number(plain);
    if (!Number.isFinite(value) || (value === 0 && /^[^e]*[1-9]/i.test(plain))) {
      throw new ValueError(`${excerpt(text)} is outside the range of a float`);
    }
    return value;
  }

  private isMark(code: number): boolean {
    return code === POINT ? this.mark.choice === 'point' : code === COMMA && this.mark.choice === 'comma';
  }

  /** The number as JavaScript writes one. */
  private plain(text: string, presumesPoint: boolean): string {
    if (text.length > LONGEST_NUMBER) throw notANumber(text);
    const [, sign, body, exponent = ''] = SIGNED.exec(text)!;
    const byPoint = spell(body, 'point');
    const byComma = spell(body, 'comma');
    let digits = byPoint ?? byComma;
    if (digits === undefined) throw notANumber(text);
    if (byPoint === undefined || byComma === undefined) {
      this.mark.settle(byPoint === undefined ? 'comma' : 'point', text);
    } else if (byPoint !== byComma) {
      if (this.mark.choice === undefined && presumesPoint && body.includes('.')) this.mark.settle('point', text);
      if (this.mark.choice === undefined) {
        throw new Ambiguity(
          `${excerpt(text)} is ${byPoint} with --decimal point and ${byComma} with --decimal comma; say which`,
        );
      }
      digits = this.mark.choice === 'point' ? byPoint : byComma;
    }
    return `${sign === '' || sign === '+' ? '' : '-'}${digits}${exponent}`;
  }
}

function spell(body: string, mark: DecimalMark): string | undefined {
  const [, grouped = '', fraction = ''] = SPELLINGS[mark].exec(body) ?? [];
  if (grouped === '' && fraction === '') return undefined;
  const whole = grouped.replace(/\D/g, '') || '0';
  return fraction === '' ? whole : `${whole}.${fraction}`;
}

function notANumber(text: string): ValueError {
  return new ValueError(`${excerpt(text)} is not a number`);
}
