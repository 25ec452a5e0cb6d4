import { GridError } from '../../base/errors.ts';
import { counted } from '../../base/format.ts';
import type { Problem, Report } from './job.ts';

/** Rejected rows are remembered until the files have been read once more, for their text. */
const MOST_REJECTS = 1_000_000;

export class Problems implements Report {
  readonly problems: Problem[] = [];
  problemCount: number = 0;
  private readonly keepsAll: boolean;

  constructor(keepsAll: boolean) {
    this.keepsAll = keepsAll;
  }

  report(problem: Problem): void {
    const { problems } = this;
    this.problemCount++;
    if (this.keepsAll) checkRejectCount(problems.push(problem), problems[0]);
    else if (problems.length === 0 || problem.origin < problems[0].origin) problems[0] = problem;
  }
}

export function checkRejectCount(count: number, example: Problem): void {
  if (count <= MOST_REJECTS) return;
  const cause = `over ${counted(MOST_REJECTS, 'problem')} are too many to reject rows for; one is: ${example.cause}`;
  throw new GridError('LIMIT_EXCEEDED', cause);
}
