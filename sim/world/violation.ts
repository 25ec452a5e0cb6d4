export type Checker =
  | 'local-joins'
  | 'minimal-copies'
  | 'no-lost-write'
  | 'exactly-once'
  | 'linearizable'
  | 'foreign-keys'
  | 'each-row-once'
  | 'recovery'
  | 'stamps'
  | 'deadlines'
  | 'expiry'
  | 'totals'
  | 'snapshot'
  | 'serializable'
  | 'write-skew'
  | 'unique'
  | 'entries'
  | 'cascades'
  | 'history'
  | 'as-of'
  | 'leftovers'
  | 'live'
  | 'analytics'
  | 'backups'
  | 'datasets'
  | 'follow'
  | 'durability'
  | 'migrations'
  | 'memory'
  | 'access'
  | 'exception';

/** A broken promise, with the checker that saw it. */
export class Violation extends Error {
  override readonly name: string = 'Violation';
  readonly checker: Checker;

  constructor(checker: Checker, message: string) {
    super(message);
    this.checker = checker;
  }
}
