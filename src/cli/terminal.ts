import { printable } from '../base/format.ts';

export function print(...lines: readonly string[]): void {
  process.stdout.write(`${lines.map(printable).join('\n')}\n`);
}

export function printJson(value: unknown): void {
  print(...JSON.stringify(value, null, 2).split('\n'));
}

export function printError(message: string): void {
  process.stderr.write(
    `${printable(
      message
        .trim()
        .split('\n')
        .map((line) => line.trim())
        .join(' '),
    )}\n`,
  );
}
