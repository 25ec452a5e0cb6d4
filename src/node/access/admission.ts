import { GridError } from '../../base/errors.ts';
import type { SchemaModel } from '../../schema/model.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import type { Interval } from '../../wire/moments.ts';
import { type Failure, type Holders, OUTCOME, type Outcome, type Request } from '../../wire/requests.ts';
import type { Rights } from '../../wire/rights.ts';
import type { Remembered } from '../../wire/transactions.ts';
import { malformed, type Replies, type Serving } from '../serving.ts';
import type { Asker } from './asker.ts';
import { markedBy, unmarked } from './marks.ts';
import { mapShownTo } from './migration-rules.ts';
import { ANSWERED, RULE_OF } from './request-rules.ts';

/** Stands between one token's socket and the node: every request passes it first, and every reply last. */
export class Admission implements Asker {
  readonly rights: Rights;
  private readonly node: Serving;
  private readonly replies: Replies;

  /** `tables` are the positions of those that it reads, which no migration changes. */
  private readonly plans: Map<number, { readonly source: unknown; tables: readonly number[] | undefined }> = new Map();

  constructor(node: Serving, replies: Replies, rights: Rights) {
    this.node = node;
    this.replies = replies;
    this.rights = rights;
  }

  get schema(): SchemaModel {
    return this.node.store.schema;
  }

  get map(): ClusterMap {
    return this.node.view.map;
  }

  /** The request to handle, or undefined if it has been answered. A GridError thrown here fails just that request. */
  admit(request: Request): Request | undefined {
    const rule = RULE_OF.get(request[0]);
    if (rule === undefined) throw malformed('kind');
    try {
      const admitted = rule(this, request) ?? request;
      return admitted === ANSWERED ? undefined : admitted;
    } catch (error) {
      // Its shape has not been checked yet.
      throw error instanceof GridError ? error : malformed('shape');
    }
  }

  /** A reply's payload as the holder may see it. */
  shown(outcome: Outcome, payload: unknown): unknown {
    if (outcome === OUTCOME.failed) return this.withoutStrangers(payload as Failure);
    if (typeof payload !== 'object' || payload === null) return payload;
    if ('schema' in payload && 'members' in payload) return mapShownTo(this.rights, payload as ClusterMap);
    const id = unmarked(this.rights, (payload as Partial<Remembered>).id);
    return id === undefined ? payload : { ...payload, id };
  }

  prepare(planId: number, plan: unknown): void {
    this.plans.set(planId, { source: plan, tables: undefined });
  }

  requirePlan(planId: number): void {
    const plan = this.plans.get(planId);
    if (plan === undefined) throw malformed('plan or parameters');
    if (plan.tables === undefined) {
      const compiled = this.node.plans.prepare(plan.source);
      if (compiled instanceof GridError) throw compiled;
      plan.tables = compiled.tables.all;
    }
    this.rights.requireEach('read', this.schema, plan.tables);
  }

  marked<Name>(name: Name): Name {
    return typeof name === 'string' ? (markedBy(this.rights, name) as Name) : name;
  }

  withholdHolders(id: number): void {
    const { view, stamps, reading } = this.node;
    const { generation } = reading;
    const unknown: Holders & Interval = {
      epoch: view.map.epoch,
      nodes: null,
      since: 0,
      until: stamps.latest,
      generation,
    };
    this.replies.reply(id, OUTCOME.ok, unknown);
  }

  /** A refused delete of a fact names the key of a row that still refers to it. */
  private withoutStrangers(failure: Failure): Failure {
    const [code, message] = failure;
    if (code !== 'STILL_REFERENCED') return failure;
    const namesOne = this.schema.tables.some(
      (table) => !this.rights.may('read', table) && message.includes(table.name),
    );
    const cause = 'a row that is to be deleted is still referred to, from a table that the token may not read';
    return namesOne ? (failure.with(1, cause) as unknown as Failure) : failure;
  }
}
