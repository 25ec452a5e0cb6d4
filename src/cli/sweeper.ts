// Cleans up after a local cluster whose owner died. The owner keeps this process's input open and writes a line with
// the ids of the running nodes whenever they change; however the owner ends, the input ends with it.
import { rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';

let pids: number[] = [];
for await (const line of createInterface({ input: process.stdin })) pids = JSON.parse(line) as number[];

for (const pid of pids) {
  try {
    process.kill(pid, 'SIGKILL');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}
const temporaryFolder = process.argv.at(2);
if (temporaryFolder !== undefined) await rm(temporaryFolder, { recursive: true, force: true, maxRetries: 5 });
