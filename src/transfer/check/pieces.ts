import { GridError } from '../../base/errors.ts';
import { counted } from '../../base/format.ts';
import { mapParallel } from '../../base/parallel.ts';
import { describeRecord, fileError, type Place } from '../file-error.ts';
import type { Input } from '../folder.ts';
import { WHOLE_FILE } from '../read/records.ts';
import type { TableFile } from '../table-file.ts';
import { type Piece, type Problem, RECORDS_A_PIECE, type TaskResult } from './job.ts';

/** More pieces than processes, so that none waits long for the last. */
const PIECES_A_WORKER = 4;

/** A problem with its place in the files. */
export interface Finding extends Place {
  readonly table: string;
  readonly code: Problem['code'];
  readonly cause: string;
  /** The record as the file has it. */
  readonly text: string;
}

interface ReadFile {
  readonly input: Input;
  readonly file: TableFile;
  readonly pieces: readonly Piece[];
  readonly results: readonly TaskResult[];
}

/** The inputs, once they have been read in pieces. */
export class ReadFiles {
  private readonly files: readonly ReadFile[];

  /** Stretches are read on the chance that they stand alone. If they do not, their file is read again from its top. */
  static async read(
    inputs: readonly Input[],
    files: readonly TableFile[],
    workers: number,
    readPiece: (piece: Piece) => Promise<TaskResult>,
  ): Promise<ReadFiles> {
    const most = workers === 1 ? 1 : workers * PIECES_A_WORKER;
    const wholes = inputs.map((input, at): Piece => ({
      ...input,
      number: at * most,
      stretch: WHOLE_FILE,
      provenance: files[at].provenance,
    }));
    const cut = await mapParallel([...wholes.keys()], 1, async (at) =>
      (await files[at].stretches(most)).map((stretch, place): Piece => ({
        ...wholes[at],
        number: at * most + place,
        stretch,
      })),
    );
    const weightOf = ({ number }: Piece): number =>
      files[Math.floor(number / most)].weight / cut[Math.floor(number / most)].length;
    const tried = new Map<Piece, TaskResult | GridError>();
    await mapParallel(
      cut.flat().sort((one, other) => weightOf(other) - weightOf(one)),
      workers,
      async (piece) => {
        tried.set(
          piece,
          await readPiece(piece).catch((error: unknown) =>
            error instanceof GridError ? error : Promise.reject(error),
          ),
        );
      },
    );
    const read = await mapParallel([...cut.entries()], 1, async ([at, pieces]): Promise<ReadFile> => {
      const outcomes = pieces.map((piece) => tried.get(piece)!);
      if (pieces.length === 1 && outcomes[0] instanceof GridError) throw outcomes[0];
      const subject = { input: inputs[at], file: files[at] };
      if (agree(outcomes)) return { ...subject, pieces, results: outcomes };
      return { ...subject, pieces: [wholes[at]], results: [await readPiece(wholes[at])] };
    });
    return new ReadFiles(read);
  }

  private constructor(files: readonly ReadFile[]) {
    this.files = files;
  }

  get results(): TaskResult[] {
    return this.files.flatMap(({ results }) => results);
  }

  /** Names the file and line of the first problem, and counts the others. */
  async errorFor(first: Problem, count: number): Promise<GridError> {
    const { value: finding } = await this.findings(new Map([[first.origin, first]])).next();
    const others = count > 1 ? ` (and ${counted(count - 1, 'more problem')})` : '';
    return fileError(finding!, `${finding!.cause}${others}`, first.code);
  }

  /** Rows carry only their origins, so their files are read again to learn their lines and their text. */
  async *findings(problems: ReadonlyMap<number, Problem>): AsyncGenerator<Finding, undefined> {
    const rivals = new Map<number, Place>();
    for await (const [origin, , place] of this.records([...problems.values()].flatMap(({ rival }) => rival || [])))
      rivals.set(origin, place);
    for await (const [origin, table, place, text] of this.records(problems.keys())) {
      const { code, cause, column, rival } = problems.get(origin)!;
      yield { ...place, column, table, code, cause: cause + whereRival(rival, rivals.get(rival!), place), text };
    }
  }

  private async *records(origins: Iterable<number>): AsyncGenerator<[number, table: string, Place, text: string]> {
    const wanted = [...new Set(origins)].sort((one, other) => one - other);
    for (const { input, file, pieces, results } of this.files) {
      const earlier = new Map<number, number>();
      pieces.reduce(
        (before, { number }, at) => earlier.set(number, before).get(number)! + results[at].summary!.records,
        0,
      );
      const here = wanted.filter((origin) => earlier.has(pieceOf(origin)));
      const numbers = here.map((origin) => earlier.get(pieceOf(origin))! + (origin % RECORDS_A_PIECE));
      if (here.length === 0) continue;
      let [found, number] = [0, 0];
      for await (const records of file.records()) {
        while (found < here.length && records.next())
          if (++number === numbers[found]) yield [here[found++], input.table, records.place(), records.text()];
        if (found === here.length) break;
      }
      if (found < here.length) throw fileError(input, 'the file changed while it was being read');
    }
  }
}

function pieceOf(origin: number): number {
  return Math.floor(origin / RECORDS_A_PIECE);
}

function whereRival(rival: number | undefined, place: Place | undefined, own: Place): string {
  if (place === undefined) return rival === 0 ? ' in the earlier version' : '';
  return ` on ${describeRecord(place)}${place.path === own.path ? '' : ` of ${place.path}`}`;
}

/** Every stretch was read, and none took a decimal mark or a date order that another contradicts. */
function agree(outcomes: (TaskResult | GridError)[]): outcomes is TaskResult[] {
  const summaries = outcomes.flatMap((outcome) => (outcome instanceof GridError ? [] : outcome.summary!));
  if (summaries.length < outcomes.length) return false;
  return summaries[0].conventions.every(
    (_, at) => new Set(summaries.flatMap(({ conventions }) => conventions[at] ?? [])).size <= 1,
  );
}
