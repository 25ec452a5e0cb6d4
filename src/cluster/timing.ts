export const TICK_MS = 100;
export const MAP_READ_MS = 250;

/** A node serves only this long after it began a read of a map that lists it. */
export const LEASE_MS = 1000;
/** How long a dropped member stays listed: a lease, a tenth more for clocks that drift, and the tick under way. */
export const DROP_WAIT_TICKS = Math.ceil((LEASE_MS + LEASE_MS / 10) / TICK_MS) + 1;

// Silence is counted in ticks, not time, so that a node that was itself paused blames nobody.
export const HEARTBEAT_TICKS = 3;
export const REDIAL_TICKS = 10;
/** Short enough that a node has asked every member, and counted the answers, before any is silent for too long. */
export const UNHEARD_TICKS = 7;
export const SILENT_TICKS = 20;
/** A peer that answers but cannot reach the coordinator. After an outage, nodes need a while to find it again. */
export const LAPSED_TICKS = 60;
/** The extra wait of a node that hears less than half of its peers, so that the larger side acts first. */
export const MINORITY_TICKS = 30;
/** How long a joining node waits for silent members to answer or be dropped. */
export const JOIN_PATIENCE_TICKS = 50;
/** How long the ring keeps the partitions of a node with a disk for it, once it has gone. */
export const RESTART_GRACE_TICKS = 150;
/** How long a draining node with nobody to hand over to waits for a dropped member to come back. */
export const HEIR_WAIT_MS = 20_000;
