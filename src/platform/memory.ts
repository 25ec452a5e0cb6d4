import { freemem, totalmem } from 'node:os';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import type { MemoryBudget } from '../base/memory.ts';
import { invalidOption } from '../base/options.ts';

const MIB = 1024 * 1024;
const LEAST_MAX_MEMORY: number = MIB;

/** What a process takes before it has any data. */
const PROCESS_BYTES = 128 * MIB;
/** The rest is for queries, buffers, garbage, and the links and copies that a failover adds. */
const DATA_SHARE = 0.6;
const LEAST_DEFAULT_BYTES = 16 * MIB;
const FULL_HEAP_SHARE = 0.8;
const LEAST_MACHINE_BYTES = 256 * MIB;
const LEAST_MACHINE_SHARE = 0.03;
/** A collection stops the node for about a millisecond for each MiB of heap. */
const COLLECTED_HEAP_BYTES = 256 * MIB;

/** From this limit on, which V8 sets by the machine or container, it may itself let a heap grow fourfold. */
const ROOMY_HEAP_BYTES = 2048 * MIB;

const UNITS = 'bkmgt';

/** A number of bytes, or a text such as `512MB` or `1.5GiB`. Units are powers of 1,024. */
export function parseMaxMemory(size: number | string): number {
  const [, amount, unit = 'b'] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$/i.exec(String(size)) ?? [];
  const bytes = Math.floor(Number(amount) * 1024 ** UNITS.indexOf(unit.toLowerCase()));
  if (Number.isSafeInteger(bytes) && bytes >= LEAST_MAX_MEMORY) return bytes;
  throw invalidOption(`the memory limit must be a size such as 512MB or 4GB, of 1MB at least`);
}

/** For each of the nodes that share this much memory. */
export function defaultMaxMemory(machineBytes: number, nodes: number): number {
  return Math.max(Math.floor(DATA_SHARE * (machineBytes / nodes - PROCESS_BYTES)), LEAST_DEFAULT_BYTES);
}

/** For each of the nodes inside an app's process. The heap is the app's, which refusing its writes would not relieve. */
export function embeddedMemory(maxMemory: number | string | undefined, nodes: number): MemoryBudget {
  const maxBytes = maxMemory === undefined ? defaultMaxMemory(ownBytes(), nodes) : parseMaxMemory(maxMemory);
  return { maxBytes: () => maxBytes, shortage: machineShortage };
}

/** For a node with a process of its own. */
export function servedMemory(maxMemory: number | string | undefined): MemoryBudget {
  collectLessOften();

  const given = maxMemory === undefined ? undefined : parseMaxMemory(maxMemory);
  const machineBytes = ownBytes();
  return {
    maxBytes: (neighbours) => given ?? defaultMaxMemory(machineBytes, neighbours),
    shortage: () => heapShortage() ?? machineShortage(),
    released: collect,
  };
}

/**
 * Growing columns count towards the next full collection, and the heap is small, so V8 would collect several times a
 * second. Where memory is scarce that is right, since garbage would take the room that the limit leaves.
 */
function collectLessOften(): void {
  if (getHeapStatistics().heap_size_limit >= ROOMY_HEAP_BYTES) setFlagsFromString('--heap-growing-percent=300');
}

/** The container's limit is 0 or undefined where it is unknown, and huge where there is none. */
function ownBytes(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}

function heapShortage(): string | undefined {
  const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
  return used > FULL_HEAP_SHARE * limit
    ? "its JavaScript heap is nearly full (node's --max-old-space-size)"
    : undefined;
}

/** Only Linux counts its file cache as free. A container's own usage includes that cache, and so is not asked for. */
function machineShortage(): string | undefined {
  const isLow =
    process.platform === 'linux' && freemem() < Math.min(LEAST_MACHINE_BYTES, LEAST_MACHINE_SHARE * totalmem());
  return isLow ? 'its machine has almost none left' : undefined;
}

/** Dropped columns are freed only by a full collection, and a node that has gone quiet may never have one. */
function collect(): void {
  if (getHeapStatistics().used_heap_size > COLLECTED_HEAP_BYTES) return;
  setFlagsFromString('--expose-gc');
  (runInNewContext('gc') as () => void)();
}
