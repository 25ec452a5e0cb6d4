import type { Command } from 'commander';
import type { SecurityOptions } from '../platform/security.ts';
import { option } from './options.ts';

export interface SecurityFlags {
  readonly secret?: string;
  readonly secretFile?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly tlsCa?: string;
  readonly allowCleartext?: boolean;
}

export function withSecret(command: Command): Command {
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

export function securityOptionsOf(flags: SecurityFlags): SecurityOptions {
  const { secret, secretFile, tlsCert: cert, tlsKey: key, tlsCa: ca, allowCleartext } = flags;
  if (cert !== undefined && key !== undefined) return { secret, secretFile, allowCleartext, tls: { cert, key, ca } };
  if ((cert ?? key ?? ca) !== undefined) throw new Error('TLS needs both --tls-cert and --tls-key');
  return { secret, secretFile, allowCleartext };
}
