/** Leaves a filter or a patched column out. `undefined` is an error there, since it is so often a mistake. */
export const skip: unique symbol = Symbol.for('firngrid.skip');

export type Skip = typeof skip;
