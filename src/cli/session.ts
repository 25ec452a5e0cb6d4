import { connectAdmin, type Admin } from '../client/admin.ts';
import { parseNodeUrl } from '../base/node-url.ts';
import { realHost } from '../platform/host.ts';
import type { Schema } from '../schema/index.ts';
import { readSecret } from './secret.ts';

export interface ClientOptions {
  readonly url: readonly string[];
  readonly token?: string;
  readonly tokenFile?: string;
  readonly timeout?: number;
}

export async function linkOptions({
  token,
  tokenFile,
  timeout,
}: ClientOptions): Promise<{ token?: string; timeoutMs?: number }> {
  return { token: await readSecret(token, tokenFile), timeoutMs: timeout === undefined ? undefined : timeout * 1000 };
}

export async function withAdmin<Result>(
  options: ClientOptions,
  use: (admin: Admin) => Promise<Result>,
): Promise<Result> {
  options.url.forEach(parseNodeUrl);
  const admin = await connectAdmin(realHost, options.url, await linkOptions(options));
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
