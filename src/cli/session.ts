import { readFile } from 'node:fs/promises';
import { connectAdmin, type Admin } from '../client/admin.ts';
import { type Link, openLink } from '../client/link/link.ts';
import { type ConnectOptions, reach } from '../embed/connect.ts';
import type { Schema } from '../schema/index.ts';
import { firstSecretIn } from './secret.ts';
import type { SecurityFlags } from './security-options.ts';

export interface ClientOptions extends Pick<SecurityFlags, 'tlsCa' | 'allowCleartext'> {
  readonly url: readonly string[];
  readonly token?: string;
  readonly tokenFile?: string;
  readonly timeout?: number;
}

/** The flags as `connect` takes them. */
export async function linkOptions(options: ClientOptions): Promise<Omit<ConnectOptions<never>, 'schema'>> {
  const { token, tokenFile, tlsCa, allowCleartext, timeout } = options;
  // A file that cannot be read is reported as that, before anything is dialled.
  if (tokenFile !== undefined) await firstSecretIn(tokenFile);
  return {
    token: tokenFile === undefined ? token : () => firstSecretIn(tokenFile),
    timeoutMs: timeout === undefined ? undefined : timeout * 1000,
    ...(tlsCa !== undefined && { tls: { ca: await readFile(tlsCa, 'utf8') } }),
    ...(allowCleartext && { allowCleartext }),
  };
}

export async function linkTo(options: ClientOptions): Promise<Link> {
  const reached = await reach(options.url, await linkOptions(options));
  return openLink(reached.host, reached.urls, reached.linkOptions);
}

export async function withAdmin<Result>(
  options: ClientOptions,
  use: (admin: Admin) => Promise<Result>,
): Promise<Result> {
  const reached = await reach(options.url, await linkOptions(options));
  const admin = await connectAdmin(reached.host, reached.urls, reached.linkOptions);
  try {
    return await use(admin);
  } finally {
    await admin.close();
  }
}

export async function clusterSchema(options: ClientOptions): Promise<Schema> {
  const schema = await withAdmin(options, async (admin) => admin.schema());
  if (schema === undefined) throw new Error('the cluster has no schema; give it one with firngrid schema push FILE');
  return schema;
}
