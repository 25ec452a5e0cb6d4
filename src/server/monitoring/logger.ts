import { type Logger, pino } from 'pino';
import { printable } from '../../base/format.ts';

export interface LogOptions {
  readonly level: 'info' | 'warn' | 'error';
  /** One JSON object a line, or lines for people. */
  readonly format: 'json' | 'text';
}

/** Each entry is one line with no control character in it, and is written before the call returns. */
export function createLogger({ level, format }: LogOptions, write: (line: string) => void): Logger {
  return pino(
    { level, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
    { write: (entry) => write(`${printable(format === 'json' ? entry.trimEnd() : asText(entry))}\n`) },
  );
}

function asText(entry: string): string {
  const { time, level, msg, pid: _pid, hostname: _hostname, node: _node, ...fields } = JSON.parse(entry);
  const details = Object.entries(fields).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return [time, level, msg, ...details].join(' ');
}
