import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { freePorts, scratchFolder, until } from '../support/processes.ts';

/** What psql prints for a script, errors included. */
export function psql(port: number, script: string, ...flags: string[]): Promise<string> {
  const args = ['-X', '-h', '127.0.0.1', '-p', String(port), '-U', 'analyst', '-d', 'postgres', ...flags];
  return new Promise((resolve, reject) => {
    const env = { PATH: process.env.PATH, PGCLIENTENCODING: 'UTF8' };
    const child = execFile('sh', ['-c', 'exec psql "$@" 2>&1', 'psql', ...args], { env }, (error, output) =>
      error ? reject(new Error(`psql: ${output}`)) : resolve(output),
    );
    child.stdin!.on('error', () => {}).end(script);
  });
}

/** A real PostgreSQL, which refuses to run as root. */
export async function startPostgres(...moreSettings: string[]) {
  const folder = scratchFolder();
  chmodSync(folder, 0o777);
  const [uid, gid] = ['-u', '-g'].map((flag) =>
    Number(execFileSync('id', process.getuid!() === 0 ? [flag, 'nobody'] : [flag])),
  );
  const options = { uid, gid, cwd: folder, stdio: 'ignore' } as const;
  const data = join(folder, 'data');
  execFileSync(
    'initdb',
    ['-D', data, '-U', 'analyst', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'],
    options,
  );
  const [port] = await freePorts(1);
  const settings = [
    'listen_addresses=127.0.0.1',
    'unix_socket_directories=',
    'timezone=UTC',
    'fsync=off',
    `port=${port}`,
    ...moreSettings,
  ];
  let server;
  const start = () => {
    server = spawn('postgres', ['-D', data, ...settings.flatMap((each) => ['-c', each])], options);
    return until('PostgreSQL', () => psql(port, 'select 1').catch(() => undefined));
  };
  /** SIGQUIT is a crash, and SIGINT a clean stop. */
  const stop = (signal = 'SIGQUIT') => server.kill(signal) && once(server, 'close');
  process.once('exit', () => server.kill('SIGQUIT'));
  await start();
  return { port, data, start, stop };
}
