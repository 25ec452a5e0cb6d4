import { readFile } from 'node:fs/promises';
import type { Coordinator } from '../base/coordinator.ts';
import { openCoordinator } from '../platform/coordinators.ts';

export interface CoordinatorOptions {
  readonly coordinator: string;
  readonly etcdCa?: string;
  readonly etcdCert?: string;
  readonly etcdKey?: string;
  readonly etcdUser?: string;
  readonly etcdPassword?: string;
}

export async function coordinatorFrom(options: CoordinatorOptions): Promise<Coordinator> {
  const pemFiles = [options.etcdCa, options.etcdCert, options.etcdKey];
  const [ca, cert, key] = await Promise.all(
    pemFiles.map(async (file) => (file === undefined ? file : readFile(file, 'utf8'))),
  );
  return openCoordinator(options.coordinator, {
    ca,
    cert,
    key,
    user: options.etcdUser,
    password: options.etcdPassword,
  });
}
