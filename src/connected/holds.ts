import { grown, NO_BYTES } from '../storage/vector.ts';

/** Which members have a copy of which rows of one partition: for each member and table, a bit for each slot. */
export class Holds {
  private readonly byMember: Map<string, Uint8Array[]> = new Map();

  add(member: string, table: number, slot: number): void {
    let tables = this.byMember.get(member);
    if (tables === undefined) this.byMember.set(member, (tables = []));
    let bits = tables[table] ?? NO_BYTES;
    if (slot >>> 3 >= bits.length) bits = tables[table] = grown(bits, (slot >>> 2) + 16);
    bits[slot >>> 3] |= 1 << (slot & 7);
  }

  remove(member: string, table: number, slot: number): void {
    const bits = this.byMember.get(member)?.[table];
    if (bits !== undefined && slot >>> 3 < bits.length) bits[slot >>> 3] &= ~(1 << (slot & 7));
  }

  removeRow(table: number, slot: number): void {
    for (const member of this.byMember.keys()) this.remove(member, table, slot);
  }

  removeMember(member: string): void {
    this.byMember.delete(member);
  }

  /** Each member that holds some of these rows, with the ones that it holds. */
  holdersOf(table: number, slots: readonly number[]): Map<string, number[]> {
    const holders = new Map<string, number[]>();
    for (const [member, tables] of this.byMember) {
      const bits = tables[table] ?? NO_BYTES;
      const held = slots.filter((slot) => slot >>> 3 < bits.length && (bits[slot >>> 3] & (1 << (slot & 7))) !== 0);
      if (held.length > 0) holders.set(member, held);
    }
    return holders;
  }
}
