const MIB = 1024 * 1024;

/** Input past these is refused with LIMIT_EXCEEDED. `docs/limits.md` lists them for users. */
export const LIMITS = {
  frameBytes: 96 * MIB,
  /** One text, JSON or bytes value. */
  valueBytes: 8 * MIB,
  /** All of one row's values. Half a result, so that any row can be read back with others. */
  rowBytes: 32 * MIB,
  /** The rows that one call writes to one partition. */
  writeBytes: 64 * MIB,
  writeRows: 500_000,
  /** The text or bytes of one column in one partition. An arena can address eight times this, for garbage and gaps. */
  partitionColumnBytes: 512 * MIB,
  /** One table's rows in one partition, as a publish or a restore loads them. */
  segmentBytes: 1024 * MIB,
  /** One node's part of a result. */
  resultBytes: 64 * MIB,
  /** In one node's part of an aggregate. Wide groups reach `resultBytes` first. */
  groups: 2_000_000,
  /** Nesting of filters, expressions and `with`. */
  queryDepth: 32,
  /** Filters, expressions and fields in one query; the values of an `in` do not count. */
  queryTerms: 10_000,
  /** Query shapes that one connection keeps prepared. Their ids run from 0 and may be reused. */
  preparedPlans: 1024,
  /** Calls that one client has open. */
  openCalls: 100_000,
  /** Clients' sockets at one node. */
  connections: 10_000,
  /** Requests that one connection has begun and had no answer to, and the bytes of the large writes among them. */
  requestsInFlight: 8192,
  bytesInFlight: 64 * MIB,
  /** The same for a whole node. A connection with very few is not held to these. */
  nodeRequestsInFlight: 65_536,
  nodeBytesInFlight: 256 * MIB,
  /** How long a request waits for its turn at a node. After that it is refused, and its client sends it again. */
  waitMs: 500,
  /** Replies that a client has not read. Past this, its requests are refused. */
  unreadBytes: 96 * MIB,
  /** Queries of one connection that take turns. Further ones wait. */
  runningQueries: 8,
  timeoutMs: 5 * 60_000,
  idempotencyKeyLength: 256,
  /** What one node remembers under idempotency keys. */
  idempotencyBytes: 512 * MIB,
  partitions: 65_536,
  backups: 8,
  /** How long a snapshot lasts, and how long with no sign of its reader. */
  snapshotMs: 10 * 60_000,
  snapshotIdleMs: 30_000,

  /** The old versions that one node keeps for snapshots. */
  snapshotBytes: 64 * MIB,
  /** Rows that one transaction reads by key or writes, hidden entries included. */
  transactionRows: 1_000_000,
  /** What one transaction keeps of its reads and writes. */
  transactionBytes: 256 * MIB,
  /** How long a transaction may hold locks, however often its client renews them. */
  transactionMs: 10 * 60_000,
  /** What an idempotency key remembers of a transaction's result. */
  transactionResultBytes: MIB,
  /** Steps of different live queries that one client has open at one node. */
  subscriptions: 100_000,
  /** What one node keeps of all live results. */
  liveBytes: 1024 * MIB,
  /** What one node keeps for the change feed, as leader and as backup. */
  keptChangesBytes: 256 * MIB,
} as const;
