import { GridError, type ErrorCode } from '../base/errors.ts';

export interface Place {
  readonly path: string;
  readonly line?: number;
  /** Counts records from 1, where lines do not tell them apart. */
  readonly row?: number;
  readonly column?: string;
}

export function fileError(place: Place, cause: string, code: ErrorCode = 'INVALID_ROW'): GridError {
  const parts = [place.path, describeRecord(place), place.column === undefined ? '' : `column ${place.column}`];
  return new GridError(code, `${parts.filter(Boolean).join(', ')}: ${cause}`);
}

export function describeRecord({ line, row }: Place): string {
  return [line === undefined ? '' : `line ${line}`, row === undefined ? '' : `row ${row}`].filter(Boolean).join(', ');
}

const EXCERPT_LENGTH = 60;

export function excerpt(text: string): string {
  return JSON.stringify(text.length > EXCERPT_LENGTH ? `${text.slice(0, EXCERPT_LENGTH)}…` : text);
}
