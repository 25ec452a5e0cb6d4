import { cascadeReach } from '../../schema/cascades.ts';
import type { TableModel } from '../../schema/model.ts';
import { MUTATE, type Mutation } from '../../wire/requests.ts';
import { type Part, TRANSACT, type TransactionStep } from '../../wire/transactions.ts';
import { malformed } from '../serving.ts';
import type { Asker } from './asker.ts';

export function tableAt({ schema }: Asker, position: number): TableModel {
  const table = Number.isInteger(position) ? schema.stored[position] : undefined;
  if (table === undefined) throw malformed('table');
  return table;
}

export function checkMutation(asker: Asker, mutation: Mutation): void {
  switch (mutation[0]) {
    case MUTATE.insert:
      for (const [table] of mutation[1]) requireWrite(asker, table, false);
      return;
    case MUTATE.put:
      return requireWrite(asker, mutation[1][0], false);
    case MUTATE.upsert:
      return requireWrite(asker, mutation[1], false);
    case MUTATE.update:
    case MUTATE.delete: {
      requireWrite(asker, mutation[1], mutation[0] === MUTATE.delete);
      const { where } = mutation[2];
      return where === undefined ? undefined : asker.requirePlan(where[0]);
    }
    default:
      throw malformed('write');
  }
}

/** Gives the step as the node is to run it. */
export function admitStep(asker: Asker, step: TransactionStep): TransactionStep {
  if (step[0] === TRANSACT.recall) return step;
  const id = asker.marked(step[1]);
  if (step[0] === TRANSACT.prepare) {
    checkPart(asker, step[3]);
    return [step[0], id, step[2], step[3], step[4], mustClear(asker, step[3])];
  }
  if (step[0] === TRANSACT.commit) {
    if (step[4] !== null) checkPart(asker, step[4]);
    if (step[5] !== null) asker.rights.requireEach('read', asker.schema, step[5][0]);
  }
  // Even a step that changes no row is logged, or holds locks.
  asker.rights.requireSome('write', 'commit a transaction');
  return step.with(1, id) as unknown as TransactionStep;
}

/** A row that expires is deleted by the node itself, so whoever says when it does must be allowed what follows. */
function requireWrite(asker: Asker, position: number, isDelete: boolean): void {
  const table = tableAt(asker, position);
  asker.rights.requireOn('write', table);
  if (isDelete || table.ttlColumn !== undefined)
    for (const each of cascadeReach(table)) asker.rights.requireOn('write', each);
}

function checkPart(asker: Asker, [changes, expected, provided]: Part): void {
  const { rights } = asker;
  for (const [table, , deletes] of changes) requireWrite(asker, table, deletes.length > 0);
  for (const [table] of expected) rights.requireOn('read', tableAt(asker, table));
  for (const [table] of provided) rights.requireOn('write', tableAt(asker, table));
  rights.requireSome('write', 'commit a transaction');
}

/** A client that left out its `clear` step would leave rows that it may not write referring to nothing. */
function mustClear(asker: Asker, [changes]: Part): boolean {
  return changes.some(([position, , deletes]) => {
    const { kind, referrers } = tableAt(asker, position);
    return kind === 'dimension' && deletes.length > 0 && referrers.some(({ from }) => !asker.rights.may('write', from));
  });
}
