import { LIMITS } from '../../base/limits.ts';
import { ASK, type Request } from '../../wire/requests.ts';
import type { Statement } from '../cluster-link.ts';

/** The plans that one socket has named. When the ids run out, the oldest is reused. */
export class PreparedPlans {
  private readonly ids: Map<Statement, number> = new Map();
  private readonly statements: Statement[] = [];
  private nextId: number = 0;
  private latestId: number = 0;

  /** Adds the request that prepares the statement to `requests`, if the node does not have it. */
  idOf(statement: Statement, requests: Request[]): number {
    if (this.statements[this.latestId] !== statement)
      this.latestId = this.ids.get(statement) ?? this.prepare(statement, requests);
    return this.latestId;
  }

  private prepare(statement: Statement, requests: Request[]): number {
    const id = this.nextId;
    this.nextId = (id + 1) % LIMITS.preparedPlans;
    this.ids.delete(this.statements[id]);
    this.ids.set(statement, id);
    this.statements[id] = statement;
    requests.push([ASK.prepare, id, statement.plan]);
    return id;
  }
}
