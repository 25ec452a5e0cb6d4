import { sum } from '../base/sum.ts';
import { describeColumns } from '../schema/reading.ts';
import { isOutermost } from './arrangements.ts';
import type { Forecast, Forecaster } from './forecast.ts';
import { heaviestKey, hotRows } from './hot-spots.ts';

export interface Warning {
  readonly kind: 'little-saved' | 'skewed-key' | 'hot-row' | 'remote-joins';
  readonly table: string;
  readonly message: string;
}

/** A dimension is mostly copied when the mean node holds this share of it. */
const MOSTLY_COPIED = 0.7;
/** A table whose copies take less of the memory than this is not worth a warning. */
const NOTABLE_SHARE = 0.02;
/** The fullest node's facts against the mean. */
const SKEWED = 1.5;
/** With fewer rows than this for each node, chance alone makes a table uneven. */
const ENOUGH_ROWS = 50;
/** A row is hot with this share of the references to its table, and this many times the mean row's. */
const HOT_SHARE = 0.05;
const HOT_FACTOR = 5;
const HOT_ROWS_CONSIDERED = 10;

export function warningsAbout(forecaster: Forecaster, forecast: Forecast): Warning[] {
  const remote = forecaster.dataSet.model.tables
    .filter((table) => table.kind === 'dimension' && isOutermost(table))
    .map(({ name }): Warning => {
      const message = `${name} cannot be a fact with its keys and references, so joins from it may fetch rows from other nodes`;
      return { kind: 'remote-joins', table: name, message };
    });
  if (forecast.nodes.length === 1) return remote;
  return [
    ...remote,
    ...littleSaved(forecaster, forecast),
    ...skewedKeys(forecaster, forecast),
    ...hot(forecaster, forecast),
  ];
}

function littleSaved({ dataSet }: Forecaster, { nodes, meanNodeBytes }: Forecast): Warning[] {
  return dataSet.tables.flatMap(({ table: { name }, size }): Warning[] => {
    const mean = (figure: 'copies' | 'copyBytes'): number =>
      sum(nodes.map(({ tables }) => tables[name][figure])) / nodes.length;
    if (size === 0 || mean('copies') < MOSTLY_COPIED * size || mean('copyBytes') < NOTABLE_SHARE * meanNodeBytes)
      return [];
    const share = Math.round((100 * mean('copies')) / size);
    const message = `the mean node copies ${share}% of ${name}, so connected replication saves little there over copying it whole`;
    return [{ kind: 'little-saved', table: name, message }];
  });
}

function skewedKeys(forecaster: Forecaster, { nodes }: Forecast): Warning[] {
  return forecaster.dataSet.tables.flatMap(({ table, size }): Warning[] => {
    if (table.kind !== 'fact' || size < ENOUGH_ROWS * nodes.length) return [];
    const skew = (Math.max(...nodes.map(({ tables }) => tables[table.name].led)) * nodes.length) / size;
    if (skew < SKEWED) return [];
    const { key, rows } = heaviestKey(forecaster, table)!;
    const message =
      `one node leads ${skew.toFixed(1)} times its share of ${table.name}, partitioned by ` +
      `${describeColumns(table, table.partitionBy)}; the commonest value, ${key}, has ${rows} of its ${size} rows`;
    return [{ kind: 'skewed-key', table: table.name, message }];
  });
}

function hot({ dataSet }: Forecaster, forecast: Forecast): Warning[] {
  return hotRows(dataSet, forecast, HOT_ROWS_CONSIDERED).flatMap(({ table, key, nodes, referrers }): Warning[] => {
    const model = dataSet.model.tableByName.get(table)!;
    const references = sum(model.referrers.map(({ from }) => dataSet.tables[from.index].size));
    const usual = references / dataSet.tables[model.index].size;
    if (nodes === 1 || referrers < Math.max(ENOUGH_ROWS, HOT_SHARE * references, HOT_FACTOR * usual)) return [];
    const message = `${referrers} rows refer to ${table} ${key}; each change to it waits for the ${nodes} nodes that copy it`;
    return [{ kind: 'hot-row', table, message }];
  });
}
