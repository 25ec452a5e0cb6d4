import type { Coordinator } from '../../src/base/coordinator.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { serveNode, type ServeOptions } from '../../src/platform/serve.ts';
import { createLogger } from '../../src/server/monitoring/logger.ts';
import { Monitor, type MonitorOptions } from '../../src/server/monitoring/monitor.ts';

export type Watched = Awaited<ReturnType<typeof watchedNode>>;

/** A node in this process, as `firngrid node` serves it, with its log. */
export async function watchedNode(
  { slowQueryMs = 60_000, slowQueryValues = false, ...options }: Partial<MonitorOptions & ServeOptions> = {},
  coordinator: Coordinator = new MemoryCoordinator(),
) {
  const log: Record<string, unknown>[] = [];
  const logger = createLogger({ level: 'info', format: 'json' }, (line) => log.push(JSON.parse(line)));
  const observer = new Monitor(logger, { slowQueryMs, slowQueryValues });
  const served = await serveNode({ coordinator, port: 0, partitions: 8, observer, ...options });
  const address = served.url.replace('ws', 'http');
  const bearing = (token?: string): Record<string, string> => (token ? { authorization: `Bearer ${token}` } : {});
  return {
    ...served,
    coordinator,
    log,
    address,
    get: (path: string, token?: string) => fetch(address + path, { headers: bearing(token) }),
    view: (id: string, form: Record<string, string> = {}, token?: string) =>
      fetch(`${address}/console/${id}`, {
        method: 'POST',
        headers: { 'x-firngrid-console': '1', ...bearing(token) },
        body: new URLSearchParams(form),
      }),
  };
}

export interface Sample {
  name: string;
  labels: Record<string, string>;
  value: number;
}

const LABEL = /([a-zA-Z_]\w*)="((?:[^"\\\n]|\\["\\n])*)"/g;
const LINE = new RegExp(`^(?<name>[a-zA-Z_:][\\w:]*)(?:\\{(?<labels>(?:${LABEL.source},?)*)\\})? (?<value>\\S+)$`);

/** Reads Prometheus's text format by its grammar, and throws at a line that breaks it. */
export function samplesIn(text: string): Sample[] {
  const lines = text.split('\n').filter((line) => line !== '' && !/^# (HELP|TYPE) /.test(line));
  return lines.map((line) => {
    const { name, labels = '', value } = LINE.exec(line)?.groups ?? {};
    if (name === undefined) throw new Error(`not a sample: ${line}`);
    const unescaped = (text: string) => text.replace(/\\(.)/g, (_, sign) => (sign === 'n' ? '\n' : sign));
    const pairs = [...labels.matchAll(LABEL)].map(([, label, text]) => [label, unescaped(text)]);
    return { name, labels: Object.fromEntries(pairs), value: Number(value) };
  });
}
