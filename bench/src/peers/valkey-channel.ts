import { Valkey } from 'iovalkey';
import { createClient } from 'redis';
import { LOOPBACK } from '../processes/child.ts';
import type { Connection, ValkeyServer } from './valkey-server.ts';

export const DRIVERS = ['node-redis', 'iovalkey'] as const;
const CHANNEL = 'orders';

/** A publisher and a subscriber, which parses what it hears. */
export class ValkeyChannel {
  readonly name: string;
  private readonly publisher: Connection;
  private stop: () => void = () => {};
  private waiter: (message: unknown) => void = () => {};

  private constructor(name: string, publisher: Connection) {
    this.name = name;
    this.publisher = publisher;
  }

  static async open({ port, pools }: ValkeyServer, driver: (typeof DRIVERS)[number]): Promise<ValkeyChannel> {
    const channel = new ValkeyChannel(driver, pools.find(({ name }) => name.startsWith(driver))!.client[0]);
    const hear = (text: string): void => channel.waiter(JSON.parse(text));
    if (driver === 'node-redis') {
      const client = await createClient({ socket: { host: LOOPBACK, port }, maintNotifications: 'disabled' }).connect();
      await client.subscribe(CHANNEL, hear);
      channel.stop = () => client.destroy();
    } else {
      const client = new Valkey({ host: LOOPBACK, port }).on('message', (_, text: string) => hear(text));
      await client.subscribe(CHANNEL);
      channel.stop = () => client.disconnect();
    }
    return channel;
  }

  /** Resolves, once the publisher has its reply too, to the time at which the subscriber had the row. */
  async publish(row: unknown): Promise<number> {
    const heard = new Promise<number>((resolve) => (this.waiter = () => resolve(performance.now())));
    await this.publisher.send(['PUBLISH', CHANNEL, JSON.stringify(row)]);
    return heard;
  }

  close(): void {
    this.stop();
  }
}
