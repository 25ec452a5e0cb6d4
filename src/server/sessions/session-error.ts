import { messageOf } from '../../base/errors.ts';
import { SqlError, sqlStateOf } from '../../sql/errors.ts';

/** PostgreSQL's SQLSTATE codes for what can go wrong around a statement, by the names of their conditions. */
const STATES = {
  protocolViolation: '08P01',
  featureNotSupported: '0A000',
  characterNotInRepertoire: '22021',
  invalidBinaryRepresentation: '22P03',
  activeTransaction: '25001',
  readOnlyTransaction: '25006',
  noActiveTransaction: '25P01',
  inFailedTransaction: '25P02',
  invalidStatementName: '26000',
  invalidAuthorization: '28000',
  invalidPassword: '28P01',
  invalidCursorName: '34000',
  invalidSavepoint: '3B001',
  syntaxError: '42601',
  undefinedObject: '42704',
  duplicateCursor: '42P03',
  duplicateStatement: '42P05',
  tooManyConnections: '53300',
  programLimitExceeded: '54000',
  notInPrerequisiteState: '55000',
  queryCanceled: '57014',
  cannotConnectNow: '57P03',
} as const;

export class SessionError extends Error {
  readonly sqlState: string;

  constructor(condition: keyof typeof STATES, message: string) {
    super(message);
    this.sqlState = STATES[condition];
  }
}

export interface Report {
  readonly sqlState: string;
  readonly message: string;
  readonly position?: number | undefined;
}

export function reportOf(error: unknown): Report {
  if (error instanceof SqlError) return { sqlState: error.sqlState, message: error.reason, position: error.position };
  return { sqlState: error instanceof SessionError ? error.sqlState : sqlStateOf(error), message: messageOf(error) };
}
