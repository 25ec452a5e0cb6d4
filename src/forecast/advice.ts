import { sum } from '../base/sum.ts';
import type { SchemaJSON } from '../schema/json.ts';
import type { SchemaModel } from '../schema/model.ts';
import { columnNames } from '../schema/reading.ts';
import { modelToJSON } from '../schema/to-json.ts';
import { isOutermost, neighboursOf } from './arrangements.ts';
import type { DataSet, TableData } from './data-set.ts';
import { type Footprint, measureFootprint } from './footprint.ts';
import { type Forecast, Forecaster } from './forecast.ts';
import type { Layout } from './layout.ts';
import { compareStrategies, type StrategyCost } from './strategies.ts';
import { type Warning, warningsAbout } from './warnings.ts';

export interface Advice {
  readonly given: Arrangement;
  readonly recommended: Arrangement;
  /** The recommended schema. The rest is about it too. */
  readonly schema: SchemaJSON;
  readonly strategies: readonly StrategyCost[];
  readonly warnings: readonly Warning[];
}

export interface Arrangement {
  readonly tables: readonly TableAdvice[];
  readonly meanNodeBytes: number;
  readonly fullestNodeBytes: number;
}

export interface TableAdvice {
  readonly name: string;
  readonly kind: 'fact' | 'dimension';
  readonly partitionBy: readonly string[];
  readonly rows: number;
  readonly connectedRows: number;
  /** Summed over nodes. */
  readonly copies: number;
}

interface Trial {
  readonly forecaster: Forecaster;
  readonly forecast: Forecast;
  /** Outermost tables that are dimensions: joins from them have to fetch rows. */
  readonly stranded: number;
}

/** A change must save this share of the fullest node, since smaller gains are within the estimate's error. */
const WORTHWHILE = 0.03;

/** Takes the best single change, again and again, until none makes the fullest node notably smaller. */
export function advise(dataSet: DataSet, layout: Layout): Advice {
  const measure = rememberingFootprints();
  const tryOut = (model: SchemaModel): Trial => {
    const tables = dataSet.tables.map((data, index) => ({ ...data, table: model.tables[index] }));
    const forecaster = new Forecaster({ model, tables }, layout.seats.length, measure);
    const stranded = model.tables.filter((table) => table.kind === 'dimension' && isOutermost(table)).length;
    return { forecaster, forecast: forecaster.forecast(layout), stranded };
  };
  const given = tryOut(dataSet.model);
  const tried = new Set([signatureOf(dataSet.model)]);
  let best = given;
  for (let start: Trial | undefined; start !== best;) {
    start = best;
    for (const model of neighboursOf(start.forecaster.dataSet.model)) {
      if (tried.has(signatureOf(model))) continue;
      tried.add(signatureOf(model));
      const trial = tryOut(model);
      if (beats(trial, start, WORTHWHILE) && beats(trial, best, 0)) best = trial;
    }
  }
  const strategies = compareStrategies(best.forecaster, layout);
  return {
    given: arrangementOf(given),
    recommended: arrangementOf(best),
    schema: modelToJSON(best.forecaster.dataSet.model),
    strategies,
    warnings: warningsAbout(best.forecaster, best.forecast),
  };
}

function beats(trial: Trial, rival: Trial, margin: number): boolean {
  if (trial.stranded !== rival.stranded) return trial.stranded < rival.stranded;
  return trial.forecast.fullestNodeBytes < rival.forecast.fullestNodeBytes * (1 - margin);
}

function signatureOf({ tables }: SchemaModel): string {
  return JSON.stringify(tables.map(({ kind, partitionBy }) => [kind, partitionBy]));
}

/** A table's storage depends only on which of it and its targets are facts. */
function rememberingFootprints(): (data: TableData) => Footprint {
  const known = new Map<string, Footprint>();
  return (data) => {
    const { index, kind, references } = data.table;
    const signature = [index, kind, ...references.map(({ to }) => to.kind)].join();
    if (!known.has(signature)) known.set(signature, measureFootprint(data));
    return known.get(signature)!;
  };
}

function arrangementOf({ forecaster, forecast }: Trial): Arrangement {
  const tables = forecaster.dataSet.tables.map(({ table, size }) => ({
    name: table.name,
    kind: table.kind,
    partitionBy: columnNames(table, table.partitionBy),
    rows: size,
    connectedRows: forecaster.connectedRows[table.index],
    copies: sum(forecast.nodes.map((node) => node.tables[table.name].copies)),
  }));
  return { tables, meanNodeBytes: forecast.meanNodeBytes, fullestNodeBytes: forecast.fullestNodeBytes };
}
