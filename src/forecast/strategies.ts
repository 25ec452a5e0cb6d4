import { sum } from '../base/sum.ts';
import { embeddedRows, remoteJoinCost } from './fact-walks.ts';
import type { Forecaster } from './forecast.ts';
import type { Layout } from './layout.ts';

export type StrategyName = 'denormalised' | 'partitioned' | 'replicated' | 'odc' | 'connected';

export interface StrategyCost {
  readonly name: StrategyName;
  /** Dimension rows held besides their homes and backups, summed over nodes, by table. */
  readonly copies: Readonly<Record<string, number>>;
  readonly copyBytes: number;
  /** All rows, indexes, backups and copies. */
  readonly totalBytes: number;
  readonly meanNodeBytes: number;
  /** Between nodes, to read one fact with all that it reaches. A hop is a message that waits for the one before. */
  readonly messagesPerJoin: number;
  readonly hopsPerJoin: number;
  /** The next three are means over all dimension rows. This one counts the copies that change. */
  readonly writesPerDimensionUpdate: number;
  readonly messagesPerDimensionUpdate: number;
  /** Until the update is acknowledged. */
  readonly hopsPerDimensionUpdate: number;
}

export const ASSUMPTIONS: Readonly<Record<StrategyName, string>> = {
  denormalised:
    'Each fact and its backups embed the dimension rows that it reaches, uncompressed. A child fact does not repeat ' +
    "its parent's. Dimensions also keep a home and backups, which unused rows need. An update goes, in one batch " +
    'each, only to the nodes that embed the row, and on to their backups.',
  partitioned:
    'Dimensions have a home and backups, and nothing is cached. A join asks each remote home once for each level of ' +
    'references, all of a level at once.',
  replicated:
    'Every node has every dimension row, so dimensions need no homes or backups. An update is one message to each ' +
    'other node, and its answer.',
  odc:
    'Dimensions have a home and backups, and a row that any fact reaches is copied to every node. An update of such ' +
    'a row is one message to each other node, and its answer.',
  connected:
    'Dimensions have a home and backups, and a node copies the rows that its own facts reach. An update costs each ' +
    'holder four messages: the warning, its answer, and fetching the new row, which the update does not wait for.',
};

interface Model {
  /** By table. */
  readonly copies: readonly number[];
  readonly copyBytes: readonly number[];
  /** All but the copies. */
  readonly baseBytes: number;
  readonly join?: { readonly messages: number; readonly hops: number };
  readonly update: { readonly messages: number; readonly hops: number };
}

/** Prices five ways to place the same rows. All get the same storage, placement and backups. */
export function compareStrategies(forecaster: Forecaster, layout: Layout): StrategyCost[] {
  const { dataSet, footprints, connectedRows } = forecaster;
  const { nodes } = layout;
  const forecast = forecaster.forecast(layout);
  const backups = layout.seats[0].length - 1;
  const byTable = (figure: 'copies' | 'bytes' | 'copyBytes'): number[] =>
    dataSet.tables.map(({ table }) => sum(forecast.nodes.map(({ tables }) => tables[table.name][figure])));
  const ofDimensions = (figures: readonly number[]): number[] =>
    figures.map((figure, index) => (dataSet.tables[index].table.kind === 'dimension' ? figure : 0));
  const everywhere = (rows: readonly number[]): Pick<Model, 'copies' | 'copyBytes'> => ({
    copies: rows.map((count) => count * nodes),
    copyBytes: rows.map((count, index) => footprints[index].copies(count) * nodes),
  });

  const [copies, copyBytes] = [byTable('copies'), byTable('copyBytes')];
  const ownBytes = byTable('bytes').map((bytes, index) => bytes - copyBytes[index]);
  const baseBytes = sum(ownBytes);
  const sizes = ofDimensions(dataSet.tables.map(({ size }) => size));
  const connected = ofDimensions(connectedRows);
  const perRow = (total: number): number => total / Math.max(1, sum(sizes));
  const connectedShare = perRow(sum(connected));
  // A row's home is as likely to be any node.
  const remoteHolders = (perRow(sum(copies)) * (nodes - 1)) / nodes;
  const spreadHops = nodes > 1 ? 2 * connectedShare : 0;
  const home = { messages: 2 * backups, hops: backups > 0 ? 2 : 0 };
  const embedded = embeddedRows(forecaster).map((count) => count * (1 + backups));

  const models: Record<StrategyName, Model> = {
    denormalised: {
      copies: embedded,
      copyBytes: embedded.map((count, index) => Math.round(count * footprints[index].cellBytes)),
      baseBytes,
      update: {
        messages: home.messages + 2 * remoteHolders + 2 * backups * perRow(sum(copies)),
        hops: home.hops + spreadHops + home.hops * connectedShare,
      },
    },
    partitioned: {
      copies: sizes.map(() => 0),
      copyBytes: [],
      baseBytes,
      join: remoteJoinCost(forecaster, layout),
      update: home,
    },
    replicated: {
      ...everywhere(sizes),
      baseBytes:
        baseBytes - sum(ofDimensions(ownBytes)) + sum(sizes.map((size, index) => footprints[index].indexes(size))),
      update: { messages: 2 * (nodes - 1), hops: nodes > 1 ? 2 : 0 },
    },
    odc: {
      ...everywhere(connected),
      baseBytes,
      update: { messages: home.messages + 2 * (nodes - 1) * connectedShare, hops: home.hops + spreadHops },
    },
    connected: {
      copies,
      copyBytes,
      baseBytes,
      update: { messages: home.messages + 4 * remoteHolders, hops: home.hops + spreadHops },
    },
  };
  const dimensions = dataSet.model.tables.filter(({ kind }) => kind === 'dimension');
  return (Object.entries(models) as [StrategyName, Model][]).map(([name, model]) => {
    const totalBytes = model.baseBytes + sum(model.copyBytes);
    return {
      name,
      copies: Object.fromEntries(dimensions.map((table) => [table.name, model.copies[table.index]])),
      copyBytes: sum(model.copyBytes),
      totalBytes,
      meanNodeBytes: Math.round(totalBytes / nodes),
      messagesPerJoin: model.join?.messages ?? 0,
      hopsPerJoin: model.join?.hops ?? 0,
      writesPerDimensionUpdate: perRow(sum(model.copies)),
      messagesPerDimensionUpdate: model.update.messages,
      hopsPerDimensionUpdate: model.update.hops,
    };
  });
}
