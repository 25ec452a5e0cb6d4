import type { Command } from 'commander';
import type { SecurityOptions } from '../platform/security.ts';
import { commaList, option } from './options.ts';

export interface SecurityFlags {
  readonly secret?: string;
  readonly secretFile?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly tlsCa?: string;
  readonly allowCleartext?: boolean;
}

function withSecret(command: Command): Command {
  return command
    .addOption(
      option('--secret <text>', "the cluster's secret; others can see it here, so prefer the variable or a file"),
    )
    .addOption(
      option('--secret-file <file>', 'a file of secrets, one a line, the one in use first').conflicts('secret'),
    );
}

function withTrust(command: Command): Command {
  return command
    .addOption(option('--tls-ca <file>', "the authority that signed the nodes' certificates, as PEM"))
    .addOption(option('--allow-cleartext', 'let secrets and tokens cross a network without TLS'));
}

export function withNodeSecurity(command: Command): Command {
  return withTrust(
    withSecret(command)
      .addOption(option('--tls-cert <file>', "this node's certificate, as PEM; it is read again when it changes"))
      .addOption(option('--tls-key <file>', "that certificate's key, as PEM")),
  );
}

export function withClientSecurity(command: Command): Command {
  return withTrust(
    command
      .addOption(option('--token <text>', "a token, or the cluster's secret; prefer the variable or a file"))
      .addOption(option('--token-file <file>', 'a file that holds it, read again for a fresh one').conflicts('token')),
  );
}

export function addTokenCommand(program: Command): void {
  withSecret(program.command('token').description("print a token, signed with the cluster's secret"))
    .addOption(option('--read <tables>', "the tables that it may read; '*' is all").argParser(commaList))
    .addOption(option('--write <tables>', 'those that it may also write').argParser(commaList))
    .addOption(option('--admin <tables>', "those that it may also migrate; '*' allows everything").argParser(commaList))
    .addOption(option('--call <names>', 'the procedures and jobs that it may run').argParser(commaList))
    .addOption(option('--monitor', 'it may see status and metrics'))
    .addOption(option('--name <holder>', 'who holds it; tokens with one name share idempotency keys'))
    .addOption(option('--expires <time>', 'how long it lasts, such as 15m, 30d or never').default('1h'))
    .action(async (options) => (await import('./commands/token.ts')).runToken(options));
}

export function securityOptionsOf(flags: SecurityFlags): SecurityOptions {
  const { secret, secretFile, tlsCert: cert, tlsKey: key, tlsCa: ca, allowCleartext } = flags;
  if (cert !== undefined && key !== undefined) return { secret, secretFile, allowCleartext, tls: { cert, key, ca } };
  if ((cert ?? key ?? ca) !== undefined) throw new Error('TLS needs both --tls-cert and --tls-key');
  return { secret, secretFile, allowCleartext };
}
