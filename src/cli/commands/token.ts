import { createToken } from '../../platform/tokens.ts';
import type { Grant } from '../../wire/rights.ts';
import { firstSecretIn } from '../secret.ts';
import type { SecurityFlags } from '../security-options.ts';
import { print } from '../terminal.ts';

interface TokenFlags extends Grant, Pick<SecurityFlags, 'secret' | 'secretFile'> {
  readonly name?: string;
  readonly expires: string;
}

export async function runToken({ secret, secretFile, expires, ...rest }: TokenFlags): Promise<void> {
  const signing = secretFile === undefined ? secret : await firstSecretIn(secretFile);
  if (signing === undefined) throw new Error("a token is signed with the cluster's secret: give --secret-file");
  print(createToken({ ...rest, secret: signing, expiresIn: expires }));
}
