import { existsSync, readFileSync } from 'node:fs';

/** Linux reports CPU time in hundredths of a second. */
const MICROS_PER_TICK = 10_000;

/** User and system time of a process, its threads and its children, living or ended. */
export function cpuMicros(pid: number): number {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const [user, system, endedUser, endedSystem] = stat
      .slice(stat.lastIndexOf(')') + 2)
      .split(' ')
      .slice(11)
      .map(Number);
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
    const own = (user + system + endedUser + endedSystem) * MICROS_PER_TICK;
    return children.reduce((total, child) => total + cpuMicros(Number(child)), own);
  } catch (error) {
    // A PostgreSQL worker may end between being listed and being read.
    if (!existsSync(`/proc/${pid}`)) return 0;
    throw error;
  }
}
