/**
 * A folder that outlives the process, and that no other process writes. Names are plain file names. A call that
 * finds no room rejects with `DiskFull`.
 */
export interface Disk {
  /** Where the folder is, for messages. */
  readonly location: string;
  /** The names of its files, in no order. */
  list(): Promise<string[]>;
  /** Undefined if there is no such file. Disks rot, so the caller checks what it gets. */
  read(name: string): Promise<Uint8Array | undefined>;
  /** Makes or replaces a file. It appears whole or not at all, and survives a power loss once this resolves. */
  write(name: string, bytes: Uint8Array): Promise<void>;
  /** The file is gone for good once this resolves. It need not exist. */
  remove(name: string): Promise<void>;
  /** Opens a file that exists, to change it in place. */
  open(name: string): Promise<DiskFile>;
  /** A folder inside this one, which is made when it is first written to. */
  within(folder: string): Disk;
}

export interface DiskFile {
  /** Until a later `sync` resolves, a power loss may keep any of the sectors written and lose the others. */
  write(position: number, bytes: Uint8Array): Promise<void>;
  /** After a rejection, what was written may never reach the disk, though reads show it and later syncs succeed. */
  sync(): Promise<void>;
  close(): Promise<void>;
}

export class DiskFull extends Error {
  constructor(location: string, options?: ErrorOptions) {
    super(`the disk that holds ${location} is full`, options);
  }
}
