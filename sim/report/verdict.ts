import { counted, formatBytes, percent } from '../../src/base/format.ts';
import { sum } from '../../src/base/sum.ts';
import { formatDuration, formatNumber, mean, most } from '../../src/server/drawing/numbers.ts';
import type { Findings, SizeFindings, Source } from '../study/findings.ts';
import { bytesOf, formatSaving, strategyOf } from './figures.ts';

/** Copies above this share of full replication's are little saved. */
const LITTLE_SAVED = 0.5;
/** The same for a node's whole memory, which facts may dominate. */
const LITTLE_SAVED_IN_ALL = 0.8;
const UNEVEN = 1.5;
/** A change that goes to fewer nodes than this is cheap, even if that is all of them. */
const HOT_NODES = 16;

export interface Headline {
  readonly label: string;
  readonly value: string;
  readonly detail: string;
  readonly source: Source;
}

export function studiedSize({ sizes, setup }: Findings): SizeFindings {
  return sizes.find(({ nodes }) => nodes === setup.nodes)!;
}

export function describeSetup({ setup, tables }: Findings): string {
  const rows = counted(sum(tables.map((table) => table.rows)), setup.data === null ? 'generated row' : 'row');
  const origin = setup.data === null ? '' : ` from ${setup.data}`;
  const zones = setup.zones === 0 ? '' : ` in ${counted(setup.zones, 'zone')}`;
  return `${rows}${origin} on ${counted(setup.nodes, 'simulated node')}${zones}, ${counted(setup.backups, 'backup')}, seed ${setup.seed}`;
}

/** What the schema costs and saves. The page and the terminal both open with these. */
export function headlinesOf(findings: Findings): Headline[] {
  const size = studiedSize(findings);
  const ours = strategyOf(size, 'connected');
  const full = strategyOf(size, 'replicated');
  const bytes = findings.nodes.map(bytesOf);
  const copyBytes = sum(findings.nodes.map((node) => node.copyBytes));
  const copiesAgainst = (label: string, other: number): Headline => ({
    label: `Copies against ${label}`,
    value: formatSaving(ours.copyBytes, other),
    detail: `${formatBytes(ours.copyBytes / size.nodes)} a node against ${formatBytes(other / size.nodes)}`,
    source: 'computed',
  });
  return [
    {
      label: 'Memory on the mean node',
      value: formatBytes(mean(bytes)),
      detail: `${percent(copyBytes, sum(bytes))} of it copies; the fullest node has ${formatBytes(most(bytes))}`,
      source: 'run',
    },
    copiesAgainst('full replication', full.copyBytes),
    copiesAgainst('ODC’s rule', strategyOf(size, 'odc').copyBytes),
    {
      label: 'All rows against full replication',
      value: formatSaving(ours.meanNodeBytes, full.meanNodeBytes),
      detail: `${formatBytes(ours.meanNodeBytes)} a node against ${formatBytes(full.meanNodeBytes)}`,
      source: 'computed',
    },
  ];
}

export function describeScenario({ timeline, checks }: Findings): string {
  const failed = sum(timeline.samples.map((sample) => sample.failed));
  const calls = failed + sum(timeline.samples.map((sample) => sample.succeeded));
  const faults = timeline.events.filter(({ kind }) => kind === 'fault').length;
  const recoveries = timeline.events.flatMap(({ tookMs }) => tookMs ?? []);
  return [
    `${counted(faults, 'fault')} in ${formatDuration(timeline.durationMs)} of simulated time`,
    ...(recoveries.length === 0 ? [] : [`the longest recovery took ${formatDuration(most(recoveries))}`]),
    `${formatNumber(failed)} of ${counted(calls, 'call')} failed`,
    `${checks.filter(({ kept }) => kept).length} of ${counted(checks.length, 'check')} passed.`,
  ].join('; ');
}

/** The gravest first. */
export function warningsOf(findings: Findings): string[] {
  return [...safetyWarnings(findings), ...savingWarnings(findings), ...balanceWarnings(findings)];
}

function safetyWarnings({ checks, timeline, setup }: Findings): string[] {
  const warnings = checks.filter(({ kept }) => !kept).map((check) => `Failed: “${check.promise}”. ${check.detail}`);
  const unserved = setup.partitions - (timeline.samples.at(-1)?.servedPartitions ?? setup.partitions);
  if (unserved > 0)
    warnings.push(
      `The scenario ended with ${formatNumber(unserved)} of ${counted(setup.partitions, 'partition')} unavailable.`,
    );
  return warnings;
}

function savingWarnings(findings: Findings): string[] {
  const size = studiedSize(findings);
  const ours = strategyOf(size, 'connected');
  const full = strategyOf(size, 'replicated');
  if (full.copyBytes === 0) return [];
  if (ours.copyBytes > LITTLE_SAVED * full.copyBytes)
    return [
      `Connected replication saves little here: on ${counted(size.nodes, 'node')}, its copies take ${percent(ours.copyBytes, full.copyBytes)} of what full replication’s would.`,
    ];
  if (ours.meanNodeBytes > LITTLE_SAVED_IN_ALL * full.meanNodeBytes)
    return [
      `Copies are a small part of memory here, so in all ${ours.meanNodeBytes < full.meanNodeBytes ? 'little' : 'nothing'} is saved: a node needs ${percent(ours.meanNodeBytes, full.meanNodeBytes)} of what it would under full replication.`,
    ];
  return [];
}

function balanceWarnings({ nodes, hotRows }: Findings): string[] {
  const warnings: string[] = [];
  const bytes = nodes.map(bytesOf);
  if (most(bytes) > UNEVEN * mean(bytes)) {
    const { name } = nodes[bytes.indexOf(most(bytes))];
    warnings.push(`Memory is uneven: ${name} holds ${(most(bytes) / mean(bytes)).toFixed(1)} times the mean.`);
  }
  const idle = nodes.filter(({ leads }) => leads === 0).length;
  if (idle > 0)
    warnings.push(
      `${idle} of the ${nodes.length} nodes lead no partition, and so have no copies, which flatters the means. Use more partitions.`,
    );
  const hottest = hotRows.at(0);
  if (hottest !== undefined && hottest.nodes >= HOT_NODES && 2 * hottest.nodes >= nodes.length)
    warnings.push(
      `Some rows are hot: each change to ${hottest.table} ${hottest.key} waits for ${hottest.nodes} of the ${nodes.length} nodes.`,
    );
  return warnings;
}
