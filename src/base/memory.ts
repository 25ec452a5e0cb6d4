/** What a node's surroundings say of memory. */
export interface MemoryBudget {
  /** The most that its data may take, with this many nodes on its host, itself included. */
  maxBytes(neighbours: number): number;
  /** Why the process or its machine is running out, whatever the data takes. */
  shortage?(): string | undefined;
  /** The node has let go of much memory. */
  released?(): void;
}
