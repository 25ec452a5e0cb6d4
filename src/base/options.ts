import { GridError } from './errors.ts';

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
