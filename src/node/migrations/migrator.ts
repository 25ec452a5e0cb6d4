import { GridError, messageOf } from '../../base/errors.ts';
import type { Clock } from '../../base/host.ts';
import { TICK_MS } from '../../cluster/timing.ts';
import { lostPartitionMessage } from '../../commit/failures.ts';
import type { InnerClient } from '../../commit/inner-client.ts';
import { compileChecks } from '../../engine/checks.ts';
import type { Leadership } from '../../partition/leadership.ts';
import type { Prepared } from '../../partition/ledger.ts';
import type { Replica } from '../../partition/replica.ts';
import { buildModel } from '../../schema/build-model.ts';
import type { SchemaJSON } from '../../schema/json.ts';
import { layoutVersion } from '../../schema/layout.ts';
import { Migration, published, withdrawn } from '../../schema/migration.ts';
import {
  type Begin,
  type MigrateOrder,
  MIGRATION_PARTITION,
  SCHEMA_CHANGED,
  type Survey,
} from '../../wire/migrations.ts';
import { OUTCOME } from '../../wire/requests.ts';
import { malformed, type Migrating, NOT_LEADER, type Replies, type Serving } from '../serving.ts';
import { Driver, isPassing } from './driver.ts';
import { refusePublished } from './published-tables.ts';
import { survey } from './survey.ts';

const PATIENCE_TICKS = 5;
/** Longer than a node with a disk is given to restart. */
const LOST_PARTITION_TICKS = 20_000 / TICK_MS;
const LONGEST_ID = 64;

/** One order, and where its answer goes. */
interface Asked {
  readonly leadership: Leadership;
  readonly replies: Replies;
  readonly id: number;
}

/** An order that is answered once something holds, or with what can be said after a while. */
interface Wait {
  ticks: number;
  isOver(): boolean;
  answer(): void;
}

export interface MigratorOwner {
  readonly replicas: readonly Replica[];
  readonly client: InnerClient;
  readonly clock: Clock;
  /** It wants another map. */
  wished(): void;
}

/** A node's part in migrations: it follows the map's schema, answers orders, and drives if it leads partition 0. */
export class Migrator implements Migrating {
  /** The schema that this node wants the map to have next. It lapses when the map's version changes. */
  wish: SchemaJSON | undefined = undefined;
  /** The first epoch at which this node saw the present version; 0 if there has been no migration. */
  since: number = 0;
  private readonly node: Serving;
  private readonly owner: MigratorOwner;
  private readonly waits: Set<Wait> = new Set();
  private run: object | undefined = undefined;
  private lostTicks: number = 0;

  constructor(node: Serving, owner: MigratorOwner) {
    this.node = node;
    this.owner = owner;
    if (node.store.schema.version > 0) this.since = node.view.map.epoch;
  }

  /** Call before the other parts see a map that has a schema. Returns whether the store has another version now. */
  adopt(schema: SchemaJSON): boolean {
    const { store, replication, plans, live, view } = this.node;
    const isFirst = store.tables.length === 0;
    if (!isFirst && store.schema.version === layoutVersion(schema)) return false;
    if (layoutVersion(schema) > 0) this.since = view.map.epoch;
    if (isFirst) {
      store.define(buildModel(schema));
      return true;
    }
    this.wish = this.run = undefined;
    live.restart();
    plans.clear();
    replication.relinker.follow(() => store.adopt(buildModel(schema)));
    for (const { ledger } of this.owner.replicas) ledger.conform(store.schema);
    this.reviewSoon();
    replication.relinker.afterAll(() => this.reviewSoon());
    return true;
  }

  /** Call only under a lease. */
  tick(): void {
    for (const wait of this.waits) wait.ticks++;
    this.review();
    this.drive();
    this.giveUpIfStuck();
  }

  /** Answers an `ASK.migrate`, which came under a lease. */
  handle(leadership: Leadership, replies: Replies, id: number, order: MigrateOrder): void {
    const { store, view } = this.node;
    const { version } = store.schema;
    if (!Number.isSafeInteger(order?.version) || view.map.schema === null) throw malformed('migration');
    const asked = { leadership, replies, id };
    this.drive();
    if (order.kind === 'begin' && order.version === version && !store.schema.isMigrating) this.begin(order);
    if (order.kind === 'begin' || order.kind === 'await')
      return this.wait(
        () => store.schema.version !== order.version,
        () => replies.reply(id, OUTCOME.ok, view.map),
      );
    if (order.version !== version || !store.schema.isMigrating) throw new GridError('CONFLICT', SCHEMA_CHANGED);
    if (order.kind === 'settle') return this.settle(asked);
    if (order.kind !== 'survey' || !Number.isInteger(order.table) || store.tables[order.table] === undefined)
      throw malformed('migration');
    if (order.from !== null && !(order.from?.[2] >= 1 && Number.isInteger(order.from[2]))) throw malformed('migration');
    this.survey(asked, order);
  }

  /** Every node will build this from the map, so it must build here from the JSON that the map will hold. */
  private begin({ id, schema, renames, allowDrop }: Begin): void {
    if (typeof id !== 'string' || id.length > LONGEST_ID) throw malformed('migration');
    try {
      const migration = new Migration(this.node.view.map.schema!, schema, renames, this.owner.clock.now());
      if (allowDrop !== true) migration.refuseDrops();
      const begun = JSON.parse(JSON.stringify(migration.begun(id))) as SchemaJSON;
      for (const table of buildModel(begun).stored) compileChecks(table);
      for (const table of buildModel(published(begun, 0)).stored) compileChecks(table);
      this.want(begun);
    } catch (error) {
      throw error instanceof GridError ? error : new GridError('INVALID_SCHEMA', messageOf(error));
    }
  }

  private want(schema: SchemaJSON): void {
    this.wish ??= schema;
    this.owner.wished();
  }

  private settle(asked: Asked): void {
    const { store, replication, stamps, view } = this.node;
    const { partition, replica } = asked.leadership;
    // A part that is prepared before the links are built may delete a row without seeing all that refers to it.
    let earlier: Prepared[] | undefined;
    const isSettled = (): boolean => {
      if (earlier === undefined && replication.relinker.isIdle) {
        earlier = [...replica.ledger.prepared.values()];
        for (const prepared of earlier) prepared.afterSettled(() => this.reviewSoon());
      }
      return earlier?.every(({ id }) => !replica.ledger.prepared.has(id)) === true;
    };
    const { version } = store.schema;
    this.wait(isSettled, () =>
      this.answer(asked, version, () => {
        if (!isSettled()) return null;
        refusePublished(store, partition, view.map.schema!);
        return stamps.next();
      }),
    );
  }

  private survey(asked: Asked, order: Survey): void {
    const { linker } = this.node.replication;
    const { leadership } = asked;
    if (leadership.isOpen && !linker.isLinked(leadership.partition))
      return linker.hurry(leadership.partition, () => this.survey(asked, order));
    this.answer(asked, order.version, () => survey(this.node, leadership, order.table, order.from));
  }

  /** What it has seen counts only once the backups have it too. */
  private answer({ leadership, replies, id }: Asked, version: number, find: () => unknown): void {
    const refuse = (): void => replies.reply(id, OUTCOME.refused, NOT_LEADER);
    if (!leadership.isOpen || version !== this.node.store.schema.version) return refuse();
    let reply: () => void;
    try {
      const found = find();
      reply = () => replies.reply(id, OUTCOME.ok, found);
    } catch (error) {
      if (!(error instanceof GridError)) throw error;
      reply = () => replies.reply(id, OUTCOME.failed, [error.code, error.message]);
    }
    leadership.afterCommit((committed) => (committed ? reply() : refuse()));
  }

  private wait(isOver: Wait['isOver'], answer: Wait['answer']): void {
    if (isOver()) answer();
    else this.waits.add({ ticks: 0, isOver, answer });
  }

  private reviewSoon(): void {
    this.node.work.add(() => this.review());
  }

  private review(): void {
    for (const wait of this.waits)
      if ((wait.ticks >= PATIENCE_TICKS || wait.isOver()) && this.waits.delete(wait)) wait.answer();
  }

  /** Its constraints would otherwise stay in force, and keep out other migrations, for as long as the rows are lost. */
  private giveUpIfStuck(): void {
    const { store, view } = this.node;
    const lost = store.schema.isMigrating ? view.map.partitions.findIndex(({ leader }) => leader === null) : -1;
    this.lostTicks = lost < 0 ? 0 : this.lostTicks + 1;
    if (this.lostTicks > LOST_PARTITION_TICKS)
      this.want(withdrawn(view.map.schema!, ['UNAVAILABLE', lostPartitionMessage(lost)]));
  }

  private drive(): void {
    const { store, leaderships, view, work } = this.node;
    const isInCharge = (): boolean => leaderships.byPartition[MIGRATION_PARTITION] !== undefined;
    if (!store.schema.isMigrating || this.run !== undefined || this.wish !== undefined || !isInCharge()) return;
    const [run, schema] = [(this.run = {}), view.map.schema!];
    const end = (next: SchemaJSON | undefined): void =>
      work.add(() => {
        if (this.run !== run) return;
        this.run = undefined;
        if (next !== undefined) this.want(next);
      });
    this.owner.client
      .transactor()
      .then((transactor) => new Driver(transactor, store.schema, () => this.run === run && isInCharge()).run())
      .then(
        (stamp) => end(published(schema, stamp)),
        (error: unknown) => {
          const code = error instanceof GridError ? error.code : 'INVALID_SCHEMA';
          end(isPassing(error) ? undefined : withdrawn(schema, [code, messageOf(error)]));
        },
      );
  }
}
