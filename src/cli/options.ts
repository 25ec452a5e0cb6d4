import { InvalidArgumentError, Option } from 'commander';

export const VARIABLE_PREFIX = 'FIRNGRID_';

/** An option that its `FIRNGRID_*` variable also sets. */
export function option(flags: string, description: string): Option {
  const created = new Option(flags, description);
  const variable = variableOf(created);
  // Commander turns a switch on for any value of its variable.
  const switchedOff = created.isBoolean() && /^(?:|0|false|no|off)$/i.test(process.env[variable] ?? 'unset');
  return switchedOff ? created : created.env(variable);
}

export function variableOf(declared: Option): string {
  return VARIABLE_PREFIX + declared.name().toUpperCase().replaceAll('-', '_');
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    const value = Number(text);
    if (!/^\d+$/.test(text) || value < least || value > most) {
      throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
    }
    return value;
  };
}

export const positive: (text: string) => number = wholeNumber(1, Number.MAX_SAFE_INTEGER);

export function commaList(text: string): string[] {
  const items = text.split(',').map((item) => item.trim());
  if (items.includes('')) throw new InvalidArgumentError('It must be a list separated by commas, with no empty item.');
  return items;
}
