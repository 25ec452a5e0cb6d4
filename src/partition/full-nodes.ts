import type { MapView } from '../cluster/map-view.ts';
import type { Leadership } from './leadership.ts';

/** Why the sender has no memory for more rows, or null once it has. */
export interface MemoryMessage {
  readonly type: 'memory';
  readonly lack: string | null;
}

/** The members that have run out of memory, this one among them. */
export class FullNodes {
  /** Why this node can remember no further idempotency key. */
  lackForKeys: string | undefined = undefined;
  private readonly view: MapView;
  private readonly full: Map<string, { readonly since: number; readonly lack: string }> = new Map();

  constructor(view: MapView) {
    this.view = view;
  }

  has(id: string): boolean {
    return this.full.has(id);
  }

  /** Why the partition can take no more rows. */
  lackAt({ followers }: Leadership): string | undefined {
    if (this.full.size === 0) return undefined;
    const backup = followers.find(({ id, state }) => state === 'level' && this.full.has(id));
    return (this.full.get(this.view.self.id) ?? (backup && this.full.get(backup.id)))?.lack;
  }

  note(id: string, lack: string | null): void {
    if (lack === null) this.full.delete(id);
    else this.full.set(id, { since: this.view.members.get(id)!.since, lack });
  }

  mapChanged(): void {
    for (const [id, { since }] of this.full) if (this.view.usable(id)?.since !== since) this.full.delete(id);
  }
}
