import { messageOf } from '../../base/errors.ts';
import type { Grid } from '../../client/api.ts';
import type { Database } from '../../sql/database.ts';
import { databaseWithCatalog } from '../catalog/catalog.ts';
import type { Standby } from '../catalog/standby.ts';
import { SessionError } from '../sessions/session-error.ts';

interface Shared {
  readonly opening: Promise<{ grid: Grid; database: Database }>;
  users: number;
}

/** The door's own clients, one for each token, so that the nodes judge each statement as they would any request. */
export class Grids {
  private readonly open: (token: string | undefined) => Promise<Grid>;
  /** Undefined stands for the secret, whose client is kept while nobody uses it. */
  private readonly byToken: Map<string | undefined, Shared> = new Map();

  private readonly standby: Standby | undefined;

  constructor(open: (token: string | undefined) => Promise<Grid>, standby: Standby | undefined) {
    this.standby = standby;
    this.open = open;
  }

  async use(token: string | undefined, work: (database: Database) => Promise<void>): Promise<void> {
    const shared = this.byToken.get(token) ?? this.add(token);
    shared.users++;
    try {
      const { database } = await shared.opening.catch(async (error: unknown) => {
        await this.drop(token, shared);
        throw new SessionError('cannotConnectNow', messageOf(error));
      });
      await work(database);
    } finally {
      if (--shared.users === 0 && token !== undefined) void this.drop(token, shared);
    }
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.byToken, ([token, shared]) => this.drop(token, shared)));
  }

  private add(token: string | undefined): Shared {
    const opening = this.open(token).then(async (grid) => ({
      grid,
      database: await databaseWithCatalog(grid, this.standby),
    }));
    const shared = { opening, users: 0 };
    this.byToken.set(token, shared);
    return shared;
  }

  private async drop(token: string | undefined, shared: Shared): Promise<void> {
    if (this.byToken.get(token) === shared) this.byToken.delete(token);
    const opened = await shared.opening.catch(() => undefined);
    await opened?.grid.close();
  }
}
