import { messageOf, type GridError } from '../../base/errors.ts';
import type { Cancel, Host } from '../../base/host.ts';
import { memberById } from '../../wire/cluster-map.ts';
import type { Hello } from '../../wire/requests.ts';
import { backoffMs, type Backoff } from './backoff.ts';
import type { Call } from './call.ts';
import { Connection, type Session } from './connection.ts';
import { setback, shakeHands, type Greeted, type Setback } from './handshake.ts';

const REDIAL: Backoff = { firstMs: 20, longestMs: 500 };
const FIRST_PATIENCE_MS = 2000;
const LONGEST_PATIENCE_MS = 16_000;
const PROBES_AT_ONCE = 3;

export interface PoolSession extends Session {
  /** These calls were on a connection that has gone. */
  stranded(calls: readonly Call[], cause: string): void;
  /** A dial has ended, so calls that wait for a socket may now go, or fail. */
  dialed(): void;
}

/** What is known of dialing one URL. */
interface Address {
  cancelDial: Cancel | undefined;
  failures: number;
  redialAt: number;
  error: GridError | undefined;
  /** Grows while sockets fall silent, in case the cause is a large frame on a slow network. */
  patienceMs: number;
}

/** One connection for each member that is in use, opened on demand. */
export class Pool {
  /** The leaders' connections, as far as the session has looked them up under its present map. */
  byPartition: (Connection | undefined)[] = [];
  private readonly host: Host;
  private readonly seeds: readonly string[];
  private readonly hello: Hello;
  private readonly session: PoolSession;
  private readonly connections: Map<string, Connection> = new Map();
  private readonly addresses: Map<string, Address> = new Map();
  private probes: number = 0;

  constructor(host: Host, seeds: readonly string[], hello: Hello, session: PoolSession) {
    this.host = host;
    this.seeds = seeds;
    this.hello = hello;
    this.session = session;
    this.forgetRoutes();
  }

  /** The node's connection. If there is none, it is dialed as soon as back-off allows. */
  connectionTo(node: string): Connection | undefined {
    const connection = this.connections.get(node);
    if (connection) return connection;
    const url = this.urlOf(node);
    if (url !== undefined) this.dial(url);
    return undefined;
  }

  anyConnection(): Connection | undefined {
    return [...this.connections.values()].find(({ suspect }) => !suspect);
  }

  /** Why the last try at the node, or with null at any address, came to nothing. */
  errorAt(node: string | null): GridError | undefined {
    if (node === null) return [...this.addresses.values()].find(({ error }) => error)?.error;
    return this.connections.has(node) ? undefined : this.addressOfNode(node)?.error;
  }

  isDialing(node: string): boolean {
    return this.addressOfNode(node)?.cancelDial !== undefined;
  }

  /** Looks for a newer map at the next few members and seeds. */
  probe(): void {
    const { members } = this.session.map;
    const urls = this.knownUrls();
    for (let count = Math.min(PROBES_AT_ONCE, urls.length); count > 0; count--) {
      const url = urls[this.probes++ % urls.length];
      const member = members.findLast((each) => each.url === url);
      const connection = member && this.connections.get(member.id);
      if (connection) connection.ping();
      else this.dial(url);
    }
  }

  watch(elapsedMs: number): void {
    for (const connection of this.connections.values()) {
      connection.watch(elapsedMs, this.addressOfNode(connection.node)?.patienceMs ?? FIRST_PATIENCE_MS);
    }
  }

  forgetRoutes(): void {
    this.byPartition = this.session.map.partitions.map(() => undefined);
  }

  /** Lets go of what the session's map no longer lists. */
  prune(): void {
    for (const connection of this.connections.values()) {
      if (this.urlOf(connection.node) === undefined) this.drop(connection, `node ${connection.node} left the cluster`);
    }
    const urls = new Set(this.knownUrls());
    for (const [url, address] of this.addresses) {
      if (urls.has(url)) continue;
      address.cancelDial?.();
      this.addresses.delete(url);
    }
  }

  /** Keeps a greeted socket if it leads to a member that has none. */
  admit(greeted: Greeted): void {
    const { node } = greeted;
    if (this.connections.has(node) || this.urlOf(node) === undefined) return greeted.socket.close();
    const connection = new Connection(greeted, this.host.clock, this.session, (cause) => this.lost(connection, cause));
    this.connections.set(node, connection);
  }

  close(): void {
    for (const connection of this.connections.values()) connection.close();
    for (const address of this.addresses.values()) address.cancelDial?.();
    this.connections.clear();
    this.forgetRoutes();
    this.addresses.clear();
  }

  /** Undefined unless the node is a member that may serve. */
  private urlOf(node: string): string | undefined {
    const member = memberById(this.session.map, node);
    return member?.state === 'dropped' ? undefined : member?.url;
  }

  private knownUrls(): string[] {
    return [...new Set([...this.session.map.members.map(({ url }) => url), ...this.seeds])];
  }

  private addressOfNode(node: string): Address | undefined {
    const url = this.urlOf(node);
    return url === undefined ? undefined : this.addressAt(url);
  }

  private addressAt(url: string): Address {
    let address = this.addresses.get(url);
    if (!address) {
      address = {
        cancelDial: undefined,
        failures: 0,
        redialAt: -Infinity,
        error: undefined,
        patienceMs: FIRST_PATIENCE_MS,
      };
      this.addresses.set(url, address);
    }
    return address;
  }

  private dial(url: string): void {
    const address = this.addressAt(url);
    if (address.cancelDial || this.host.clock.monotonic() < address.redialAt) return;
    const ended = (cause: Setback | undefined): void => {
      this.backOff(address, cause?.error);
      this.session.dialed();
    };
    try {
      address.cancelDial = shakeHands(this.host, url, this.hello, address.patienceMs, {
        greeted: (greeted) => {
          address.cancelDial = undefined;
          address.redialAt = Infinity;
          // Adopting the greeting's map dispatches calls, which an earlier refusal must not fail.
          address.error = undefined;
          ended(this.welcome(url, greeted));
        },
        failed: ended,
      });
    } catch (error) {
      this.backOff(address, setback('closed', `${url}: ${messageOf(error)}`).error);
    }
  }

  private welcome(url: string, greeted: Greeted): Setback | undefined {
    if (greeted.map.cluster !== this.session.map.cluster) {
      // Its tables would look like this cluster's with every row missing.
      greeted.socket.close();
      return setback('answer', `${url} now belongs to another cluster; connect again to use that one`);
    }
    this.session.adopt(greeted.map);
    this.admit(greeted);
    const gone = this.session.map.members.find((member) => member.url === url && member.id !== greeted.node);
    return gone && setback('answer', `${url} is now node ${greeted.node}, not ${gone.id}`);
  }

  /** A dial that worked counts too, until a call is answered there: its socket may have been of no use. */
  private backOff(address: Address, error: GridError | undefined): void {
    address.cancelDial = undefined;
    address.error = error;
    address.redialAt = this.host.clock.monotonic() + backoffMs(REDIAL, ++address.failures, this.host.random);
  }

  private lost(connection: Connection, { kind, error }: Setback): void {
    const address = this.addressOfNode(connection.node);
    if (address && this.connections.get(connection.node) === connection) {
      if (connection.answered)
        Object.assign(address, { failures: 0, redialAt: -Infinity, patienceMs: FIRST_PATIENCE_MS });
      if (kind === 'silence') address.patienceMs = Math.min(address.patienceMs * 2, LONGEST_PATIENCE_MS);
      address.error = error;
      this.drop(connection, error.message);
    }
  }

  private drop(connection: Connection, cause: string): void {
    this.connections.delete(connection.node);
    this.forgetRoutes();
    this.session.stranded(connection.close(), cause);
  }
}
