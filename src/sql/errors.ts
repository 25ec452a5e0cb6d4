import { type ErrorCode, GridError } from '../base/errors.ts';

/** PostgreSQL's SQLSTATE codes, by the names of their conditions. */
const STATES = {
  featureNotSupported: '0A000',
  cardinalityViolation: '21000',
  numericValueOutOfRange: '22003',
  invalidDatetimeFormat: '22007',
  datetimeFieldOverflow: '22008',
  substringError: '22011',
  divisionByZero: '22012',
  invalidRegularExpression: '2201B',
  invalidArgumentForLogarithm: '2201E',
  invalidArgumentForPower: '2201F',
  invalidRowCountInLimit: '2201W',
  invalidRowCountInOffset: '2201X',
  characterNotInRepertoire: '22021',
  invalidParameterValue: '22023',
  invalidEscapeSequence: '22025',
  invalidTextRepresentation: '22P02',
  notNullViolation: '23502',
  protocolViolation: '08P01',
  syntaxError: '42601',
  duplicateColumn: '42701',
  ambiguousColumn: '42702',
  undefinedColumn: '42703',
  undefinedObject: '42704',
  duplicateAlias: '42712',
  groupingError: '42803',
  datatypeMismatch: '42804',
  wrongObjectType: '42809',
  cannotCoerce: '42846',
  ambiguousFunction: '42725',
  undefinedFunction: '42883',
  undefinedTable: '42P01',
  undefinedParameter: '42P02',
  invalidColumnReference: '42P10',
  indeterminateDatatype: '42P18',
  outOfMemory: '53200',
  programLimitExceeded: '54000',
  statementTooComplex: '54001',
  queryCanceled: '57014',
} as const;

export type Condition = keyof typeof STATES;

const STATES_OF_CODES: Partial<Record<ErrorCode, string>> = {
  READ_ONLY: '25006',
  INVALID_SCHEMA: '42P16',
  INVALID_ROW: '22000',
  INVALID_QUERY: '22023',
  DUPLICATE_KEY: '23505',
  NOT_FOUND: 'P0002',
  MISSING_REFERENCE: '23503',
  STILL_REFERENCED: '23503',
  CHECK_FAILED: '23514',
  CONFLICT: '40001',
  UNAUTHORIZED: '42501',
  LIMIT_EXCEEDED: '54000',
  OUT_OF_MEMORY: '53200',
  UNAVAILABLE: '57P03',
  OUTCOME_UNKNOWN: '40003',
};

/** Errors that a node raises while it runs a plan reach the client as a code and a message. */
const STATES_OF_MESSAGES: readonly [RegExp, Condition][] = [
  [/division by zero$/, 'divisionByZero'],
  [/(bigint out of range|value out of range: \w+)$/, 'numericValueOutOfRange'],
  [/must not end with its escape character, \\$/, 'invalidEscapeSequence'],
];

/** A GridError that also says what PostgreSQL would. */
export class SqlError extends GridError {
  readonly sqlState: string;
  /** The message, without the position. */
  readonly reason: string;
  /** Where the parser places the cause: a count of UTF-8 bytes. */
  location: number | undefined;
  /** The character of the text at which the cause starts, from 1. It is set before the error leaves this folder. */
  position: number | undefined = undefined;

  constructor(condition: Condition, reason: string, location?: number) {
    super(codeOf(condition), reason);
    this.sqlState = STATES[condition];
    this.reason = reason;
    this.location = location !== undefined && location >= 0 ? location : undefined;
  }

  placeAt(position: number): this {
    this.position = position;
    this.message = `${this.reason} (at character ${position})`;
    return this;
  }
}

export function fail(condition: Condition, reason: string, location?: number): never {
  throw new SqlError(condition, reason, location);
}

export function unsupported(what: string, location?: number): never {
  return fail('featureNotSupported', `${what} is not supported`, location);
}

/** A user's name or value as a message shows it: short, and with no control characters. */
export function quoted(text: string): string {
  return `"${text
    .slice(0, 200)
    .toWellFormed()
    .replace(/\p{Cc}/gu, ' ')}${text.length > 200 ? '…' : ''}"`;
}

/** The start of a text, as one line of a message. */
export function printable(text: string): string {
  return text
    .slice(0, 200)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
}

/** The SQLSTATE of anything that running a statement may throw. */
export function sqlStateOf(error: unknown): string {
  if (error instanceof SqlError) return error.sqlState;
  if (!(error instanceof GridError)) return 'XX000';
  const known = STATES_OF_MESSAGES.find(([pattern]) => error.code === 'INVALID_QUERY' && pattern.test(error.message));
  return known === undefined ? (STATES_OF_CODES[error.code] ?? '55000') : STATES[known[1]];
}

function codeOf(condition: Condition): ErrorCode {
  if (condition === 'queryCanceled') return 'UNAVAILABLE';
  if (condition === 'notNullViolation') return 'INVALID_ROW';
  return /^5[34]/.test(STATES[condition]) ? 'LIMIT_EXCEEDED' : 'INVALID_QUERY';
}
