import { resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';

export interface Options {
  readonly scale: number;
  readonly seed: number;
  readonly rounds: number;
  readonly seconds: number;
  readonly only?: readonly string[];
  readonly json?: true;
  readonly profile?: string;
}

export function progress(message: string): void {
  console.error(`${(performance.now() / 1000).toFixed(0).padStart(4)} s  ${message}`);
}

/** `npm run` moves to bench/, so a relative path is taken from where the command was typed. */
export function userPath(path: string): string {
  return resolve(process.env.INIT_CWD ?? '.', path);
}

function positive(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('Give a number above zero.');
}

export function whole(text: string): number {
  if (Number.isInteger(positive(text))) return Number(text);
  throw new InvalidArgumentError('Give a whole number.');
}

/** A comma with a space after it belongs to a name. */
export function names(text: string): string[] {
  return text.split(/,(?! )/);
}

/** The options that both scripts take. */
export function benchCommand(name: string, defaults: Pick<Options, 'rounds' | 'seconds'>): Command {
  return new Command(name)
    .option('--scale <factor>', 'size of the data; 1 is 200,000 orders', positive, 1)
    .option('--seed <number>', 'seed of the data and the requests', whole, 1)
    .option('--rounds <count>', 'timed rounds behind each median', whole, defaults.rounds)
    .option('--seconds <length>', 'length of a round', positive, defaults.seconds)
    .option('--only <names>', 'what to run, separated by commas', names)
    .option('--json', 'print JSON instead of Markdown')
    .option('--profile <folder>', 'write CPU profiles of the client and the nodes there', userPath);
}
