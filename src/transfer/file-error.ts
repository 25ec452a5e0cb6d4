import { GridError, type ErrorCode } from '../base/errors.ts';

export interface Place {
  readonly path: string;
  readonly line?: number;
  readonly column?: string;
}

export function fileError({ path, line, column }: Place, cause: string, code: ErrorCode = 'INVALID_ROW'): GridError {
  const parts = [path, line === undefined ? '' : `line ${line}`, column === undefined ? '' : `column ${column}`];
  return new GridError(code, `${parts.filter(Boolean).join(', ')}: ${cause}`);
}

const EXCERPT_LENGTH = 60;

export function excerpt(text: string): string {
  return JSON.stringify(text.length > EXCERPT_LENGTH ? `${text.slice(0, EXCERPT_LENGTH)}…` : text);
}
