import type { TableModel } from '../../schema/model.ts';
import type { When } from '../../wire/moments.ts';
import { ASK, type Request } from '../../wire/requests.ts';
import { isTransactionStep } from '../../wire/transactions.ts';
import { checkInspection } from '../observation/inspect.ts';
import type { Asker } from './asker.ts';
import { admitMigration } from './migration-rules.ts';
import { admitStep, checkMutation, tableAt } from './write-rules.ts';

export const ANSWERED: unique symbol = Symbol('answered');

/**
 * Throws unless the asker may make the request, which can be of any shape. It gives nothing to have it handled as it
 * is, or another request to handle in its place.
 */
export type Rule<Asked = Request> = (asker: Asker, request: Asked) => Request | typeof ANSWERED | void;

type Rules = {
  readonly [Kind in keyof typeof ASK]: Rule<Extract<Request, readonly [(typeof ASK)[Kind], ...unknown[]]>>;
};

/** It shows no row and changes nothing beyond the asker's own socket. */
const anyToken: Rule = () => {};

function adminOnly(deed: string): Rule {
  return ({ rights }) => rights.requireAdmin(deed);
}

const RULES: Rules = {
  prepare: (asker, [, planId, plan]) => asker.prepare(planId, plan),
  get: read,
  read,
  write(asker, request) {
    const [ask, id, writeNumber, partition, mutation, key] = request;
    if (isTransactionStep(mutation))
      return [ask, id, writeNumber, partition, admitStep(asker, mutation), asker.marked(key)];
    checkMutation(asker, mutation);
    return typeof key === 'string' ? [ask, id, writeNumber, partition, mutation, asker.marked(key)] : request;
  },
  /** Who holds a row tells whether it exists, and whether anything refers to it. The client can do without. */
  holders(asker, [, id, position]) {
    const tables = new Set<TableModel>([tableAt(asker, position)]);
    for (const { referrers } of tables) for (const { from } of referrers) tables.add(from);
    if ([...tables].every((table) => asker.rights.may('read', table))) return undefined;
    asker.withholdHolders(id);
    return ANSWERED;
  },
  changes({ rights, schema }, [, , , [tables]]) {
    rights.requireEach('read', schema, tables);
    // Even an answer with no rows tells how much is written.
    if (tables.length === 0) rights.requireMonitor();
  },
  map: anyToken,
  pin: anyToken,
  cancel: anyToken,
  status: ({ rights }) => rights.requireMonitor(),
  inspect: ({ rights, schema }, [, , order]) => checkInspection(rights, schema, order),
  schema: adminOnly('give the cluster its schema'),
  drain: adminOnly('drain a node'),
  archive: adminOnly('work with backups'),
  // Nodes take a load's word that its rows keep every constraint.
  load: adminOnly('publish, restore or load whole tables'),
  tail: adminOnly('follow the logs'),
  migrate: (asker, [ask, id, partition, order]) => [ask, id, partition, admitMigration(asker, order)],
  call(asker, [ask, id, writeNumber, partition, call, key]) {
    asker.rights.requireCall(call[0]);
    return [ask, id, writeNumber, partition, call, asker.marked(key)];
  },
  job: ({ rights }, [, , step]) => rights.requireCall(step.name),
};

/** By the request's number. */
export const RULE_OF: ReadonlyMap<number, Rule | undefined> = new Map(
  Object.entries(ASK).map(([kind, ask]) => [ask, RULES[kind as keyof Rules] as Rule | undefined]),
);

function read(asker: Asker, request: Extract<Request, { 0: typeof ASK.get | typeof ASK.read }>): Request {
  asker.requirePlan(request[2]);
  const when: When | null | undefined = request[5];
  if (when?.validating === undefined) return request;
  return request.with(5, { ...when, validating: asker.marked(when.validating) }) as unknown as Request;
}
