import type { Command } from 'commander';
import type { Logger } from 'pino';
import { LIMITS } from '../base/limits.ts';
import type { Observer } from '../platform/observer.ts';
import type { LogOptions } from '../server/monitoring/logger.ts';
import { option, wholeNumber } from './options.ts';

export interface MonitoringFlags {
  readonly logLevel: LogOptions['level'];
  readonly logFormat?: LogOptions['format'];
  readonly slowQueryMs: number;
  readonly slowQueryValues?: boolean;
}

export function withMonitoringOptions(command: Command): Command {
  return command
    .addOption(
      option('--log-level <level>', 'the least that is logged').choices(['info', 'warn', 'error']).default('info'),
    )
    .addOption(
      option('--log-format <format>', '(default: text on a terminal and under dev, else json)').choices([
        'json',
        'text',
      ]),
    )
    .addOption(
      option('--slow-query-ms <ms>', 'log the queries that take this long')
        .argParser(wholeNumber(0, LIMITS.timeoutMs))
        .default(500),
    )
    .addOption(option('--slow-query-values', "log those queries' keys, parameters and rows too"));
}

/** The log goes to the standard error, which leaves the standard output to the line that says `ready`. */
export async function startMonitoring(flags: MonitoringFlags): Promise<{ logger: Logger; observer: Observer }> {
  const {
    logLevel: level,
    logFormat: format = process.stderr.isTTY ? 'text' : 'json',
    slowQueryMs,
    slowQueryValues = false,
  } = flags;
  const { createLogger } = await import('../server/monitoring/logger.ts');
  const { Monitor } = await import('../server/monitoring/monitor.ts');
  const logger = createLogger({ level, format }, (line) => process.stderr.write(line));
  return { logger, observer: new Monitor(logger, { slowQueryMs, slowQueryValues }) };
}
