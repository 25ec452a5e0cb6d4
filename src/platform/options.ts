import { GridError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';

const MOST_BACKUPS = 16;

export function invalidOption(message: string): GridError {
  return new GridError('INVALID_QUERY', message);
}

export function checkOptionNames(caller: string, options: unknown, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null) throw invalidOption(`${caller} takes an object of options`);
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw invalidOption(`${caller} has no option ${JSON.stringify(unknown)}; it takes ${known.join(', ')}`);
  }
}

export function checkWholeNumber(name: string, value: number | undefined, least: number, most: number): void {
  if (value !== undefined && !(Number.isInteger(value) && value >= least && value <= most)) {
    throw invalidOption(`${name} must be a whole number from ${least} to ${most}`);
  }
}

export function checkClusterShape({ partitions, backups }: { partitions?: number; backups?: number }): void {
  checkWholeNumber('partitions', partitions, 1, LIMITS.partitions);
  checkWholeNumber('backups', backups, 0, MOST_BACKUPS);
}
