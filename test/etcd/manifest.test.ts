import { readFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { expect } from 'chai';
import { loadAll } from 'js-yaml';
import { connect } from '../../src/index.ts';
import { ROOT, start, succeed } from '../cli/built-package.ts';
import { freePorts, type Program, scratchFolder, until } from '../support/processes.ts';
import { issueCertificate, makeAuthority } from './certificates.ts';
import { type EtcdMember, freshAddress, startEtcd, stopEtcd } from './etcd-server.ts';
import { schema, Workload } from './workload.ts';

interface Container extends Record<
  `${'startup' | 'readiness' | 'liveness'}Probe`,
  { httpGet: { path: string; scheme: string } }
> {
  args: string[];
  env: { name: string; value?: string }[];
}

const documents = loadAll(readFileSync(join(ROOT, 'deploy/kubernetes.yaml'), 'utf8')) as {
  kind: string;
  spec: { replicas: number; template: { spec: { containers: Container[] } } };
}[];
const { replicas, template } = documents.find(({ kind }) => kind === 'StatefulSet')!.spec;
const [container] = template.spec.containers;

describe("the StatefulSet's pods, as processes on loopback", () => {
  const secret = 'a secret that is long enough to sign';
  const pods: Program[] = [];
  let etcd: EtcdMember[];

  before(async () => (etcd = await startEtcd()));
  after(() => Promise.all(pods.map((pod) => pod.end())).then(() => stopEtcd(etcd)));

  it('start with its command and variables, and restart in turn by its probes with no call failing', async () => {
    const [folder, authority, coordinator] = [scratchFolder(), makeAuthority(), freshAddress(etcd)];
    const { cert, key } = issueCertificate(authority);
    const ca = readFileSync(authority.cert);
    const ports = await freePorts(replicas);
    writeFileSync(join(folder, 'secret'), secret);
    // Only addresses and paths differ from a pod's.
    const local = (text: string, pod: number) =>
      text
        .replace('$(POD).firngrid.$(NAMESPACE).svc', '127.0.0.1')
        .replace(':7400', `:${ports[pod]}`)
        .replace(/^5432$/, '0')
        .replace(/^etcd:.*/, coordinator)
        .replace('/data/', `${folder}/${pod}/`)
        .replace('/etc/firngrid/secret', folder)
        .replace('/etc/firngrid/tls/tls.crt', cert)
        .replace('/etc/firngrid/tls/tls.key', key)
        .replace('/etc/firngrid/tls/ca.crt', authority.cert);
    const variablesOf = (pod: number) => ({
      ...Object.fromEntries(container.env.map(({ name, value = `machine-${pod}` }) => [name, local(value, pod)])),
      FIRNGRID_PORT: String(ports[pod]),
    });
    const passes = (pod: number, { httpGet: { path, scheme } }: Container['startupProbe']) =>
      new Promise<boolean>((resolve) => {
        const url = `${scheme}://127.0.0.1:${ports[pod]}${path}`;
        get(url, { ca, agent: false }, (response) => resolve(response.resume().statusCode === 200)).on('error', () =>
          resolve(false),
        );
      });
    const startPod = async (pod: number) => {
      pods[pod] = start(
        container.args.map((arg) => local(arg, pod)),
        variablesOf(pod),
      );
      await pods[pod].printed(/ready at wss:.*PostgreSQL/);
      for (const probe of [container.startupProbe, container.readinessProbe, container.livenessProbe])
        await until(probe.httpGet.path, () => passes(pod, probe));
    };

    await Promise.all(ports.map((_, pod) => startPod(pod)));
    const grid = await connect(
      ports.map((port) => `wss://127.0.0.1:${port}`),
      { schema, token: secret, tls: { ca }, timeoutMs: 30_000 },
    );
    const workload = new Workload(grid);
    try {
      await workload.load();
      workload.start();
      for (const pod of ports.keys()) {
        expect(await pods[pod].end('SIGTERM'), pods[pod].output).to.equal(0);
        const entries = pods[pod].output.split('\n').filter((line) => line !== '' && !line.includes('ready at'));
        expect(entries.map((line) => JSON.parse(line).msg)).to.include('stopped');
        expect((await grid.status()).unavailable).to.deep.equal([]);
        await startPod(pod);
      }
      await workload.progress();
      await workload.stop();
      await workload.verify();
      expect(await succeed(['status', '--token-file', join(folder, 'secret')], variablesOf(0))).to.include('3 nodes');
    } finally {
      await workload.stop();
      await grid.close();
    }
  });
});
