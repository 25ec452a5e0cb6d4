export interface ListedObject {
  readonly key: string;
  readonly bytes: number;
  /** When it was stored, in milliseconds on the bucket's own clock. */
  readonly storedAt: number;
}

/**
 * Object storage: a directory or S3. Keys are relative paths of letters, digits and `_.-`. An object appears whole or
 * not at all, and a call sees all that finished before it. Every call settles, after any retries of its own. A
 * rejected change may have landed, or may still land.
 */
export interface Bucket {
  /** Undefined if there is no such object. */
  get(key: string): Promise<Uint8Array | undefined>;
  put(key: string, bytes: Uint8Array): Promise<void>;
  /** As `put`, unless the key is taken. False may also mean that an earlier attempt of this very call took it. */
  create(key: string, bytes: Uint8Array): Promise<boolean>;
  /** The keys of the objects directly in `folder`, which ends in a slash, in no order. */
  keys(folder: string): Promise<string[]>;
  /** As `keys`, with sizes and times, which may cost more. */
  list(folder: string): Promise<ListedObject[]>;
  /** The names of the folders directly in `folder`, in no order. Some may hold no object any more. */
  folders(folder: string): Promise<string[]>;
  /** Succeeds if there is no such object. */
  remove(key: string): Promise<void>;
}
