import { freePorts, Program, scratchFolder } from '../support/processes.ts';

/** One member of a real etcd on loopback. The program is `$ETCD`, or `etcd` on the PATH. */
export class EtcdMember {
  readonly endpoint: string;
  program!: Program;
  private readonly args: string[];

  constructor(endpoint: string, args: string[]) {
    this.endpoint = endpoint;
    this.args = [...args, '--data-dir', scratchFolder()];
  }

  /** Starts it again with its data, too. */
  async start() {
    this.program = new Program(process.env.ETCD ?? 'etcd', this.args);
    await this.program.printed(/serving (insecure )?client (requests|traffic)/);
  }
}

export async function startEtcd({ members = 1, scheme = 'http', args = [] as string[] } = {}) {
  const ports = await freePorts(members * 2);
  const peerUrls = ports.slice(members).map((port) => `http://127.0.0.1:${port}`);
  const cluster = peerUrls.map((peerUrl, index) => {
    const endpoint = `127.0.0.1:${ports[index]}`;
    const flags = {
      name: `member${index}`,
      'listen-client-urls': `${scheme}://${endpoint}`,
      'advertise-client-urls': `${scheme}://${endpoint}`,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': peerUrls.map((url, member) => `member${member}=${url}`).join(','),
    };
    return new EtcdMember(endpoint, [...Object.entries(flags).map(([name, value]) => `--${name}=${value}`), ...args]);
  });
  await Promise.all(cluster.map((member) => member.start()));
  return cluster;
}

export async function stopEtcd(cluster: readonly EtcdMember[] = []) {
  await Promise.all(cluster.map((member) => member.program.end()));
}

let clusters = 0;

/** The coordinator address of a cluster that nobody has used yet. */
export function freshAddress(members: readonly { endpoint: string }[]) {
  return `etcd://${members.map((member) => member.endpoint).join(',')}/cluster-${++clusters}`;
}
