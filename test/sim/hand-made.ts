import { expect } from 'chai';
import type { Action, Call, Deed } from '../../sim/workload/calls.ts';
import { makeTable, numbered, refer } from '../../sim/workload/tables.ts';
import { Violation } from '../../sim/world/violation.ts';

export const region = makeTable('region', 'dimension', numbered(2));
export const customer = makeTable('customer', 'dimension', numbered(2));
export const order = makeTable('order', 'fact', numbered(2));
export const line = makeTable('line', 'fact', [{ id: 0, no: 0 }]);
export const session = makeTable('session', 'fact', numbered(1), 'expiring');
export const owner = makeTable('owner', 'dimension', numbered(1), 'counters');
export const account = makeTable('account', 'fact', numbered(2), 'counters');
refer(customer, region, { nullable: true });
export const orderCustomer = refer(order, customer, { nullable: true });
refer(line, order, { cascades: true });
refer(account, owner);
export const tables = [region, customer, order, line, session, owner, account];

export function ok(start: number, end: number, action: Action, value: unknown): Call {
  return { client: 'c', action, start, end, outcome: { code: 'OK', value } };
}

export function failed(start: number, end: number, action: Action, code: any, message = ''): Call {
  return { client: 'c', action, start, end, outcome: { code, message } };
}

export function deed(start: number, end: number, code: any, value?: unknown): Deed {
  return { client: 'c', text: 'a call', start, end, outcome: { code, value, message: '' } };
}

/** The checker that objects, if one does. */
export function verdictOf(check: () => unknown) {
  try {
    check();
    return 'fine';
  } catch (error) {
    expect(error).to.be.instanceOf(Violation);
    return (error as Violation).checker;
  }
}
