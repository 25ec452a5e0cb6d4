/** Whether a decoded value has some form. It says nothing of whether the value is true. */
export type Shape = (value: unknown) => boolean;

/** A stamp, a term, a count or a position. */
export const isCount: Shape = (value) => Number.isSafeInteger(value) && (value as number) >= 0;
export const isText: Shape = (value) => typeof value === 'string';
export const isFlag: Shape = (value) => typeof value === 'boolean';
export const isBytes: Shape = (value) => value instanceof Uint8Array;
export const isAbsent: Shape = (value) => value === undefined || value === null;

export function below(end: number): Shape {
  return (value) => isCount(value) && (value as number) < end;
}

export function exactly(...allowed: readonly unknown[]): Shape {
  return (value) => allowed.includes(value);
}

export function either(...shapes: readonly Shape[]): Shape {
  return (value) => shapes.some((shape) => shape(value));
}

export function orNull(shape: Shape): Shape {
  return (value) => value === null || shape(value);
}

export function listOf(shape: Shape): Shape {
  return (value) => Array.isArray(value) && value.every(shape);
}

/** An item that is left off the end is checked as undefined. */
export function tuple(...shapes: readonly Shape[]): Shape {
  return (value) => Array.isArray(value) && shapes.every((shape, at) => shape(value[at]));
}

export function record(fields: Readonly<Record<string, Shape>>): Shape {
  const entries = Object.entries(fields);
  return (value) =>
    typeof value === 'object' &&
    value !== null &&
    entries.every(([name, shape]) => shape((value as Record<string, unknown>)[name]));
}
