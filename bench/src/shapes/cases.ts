import { range } from '../workload/workload.ts';
import { type Column, drawn, integer, type Shape, text } from './tables.ts';

export type Interface = 'client' | 'in-process' | 'browser client' | 'SQL' | "PostgreSQL's protocol" | 'command line';

export interface Case {
  readonly name: string;
  readonly shape: Shape;
  readonly through: Interface;
  /** Times the usual sizes. */
  readonly scale?: number;
  readonly features?: readonly string[];
  /** Its figures are dropped. */
  readonly isRehearsal?: boolean;
}

const PHRASES = ['Größenwahn über Äcker ', 'снег идёт весь день ', '雪が静かに降っている ', 'χιόνι στα βουνά 🏔 '];

function uuid(row: number): string {
  const digits = [4, 5, 6].map((stream) => drawn(row, stream, 2 ** 32)).concat(row);
  const hex = digits.map((part) => part.toString(16).padStart(8, '0')).join('');
  return hex.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function manyColumns(count: number, nullsInTen: number): Record<string, Column> {
  const columns = range(count).map((at) => {
    const { type, value } = at % 2 ? text((row) => `value ${drawn(row, at, 1000)}`) : integer((row) => row * at);
    const orNull: Column['value'] = (row) => (drawn(row, 100 + at, 10) < nullsInTen ? null : value(row));
    return [`c${at}`, { type, value: orNull, isNullable: nullsInTen > 0 }];
  });
  return Object.fromEntries(columns);
}

function longText(row: number): string {
  return `${PHRASES[row % PHRASES.length].repeat(25)}${drawn(row, 3, 1e6)}`;
}

const SHAPES: Readonly<Record<string, Shape>> = {
  'text keys': { key: text((row) => `eu-west/account-${drawn(row, 4, 1000)}/${row}`) },
  'uuid keys': { key: { type: 'uuid', value: uuid } },
  'wide rows': { columns: manyColumns(50, 0) },
  'long non-ASCII text': { columns: { note: text(longText) } },
  'many nulls': { columns: manyColumns(20, 9), itemOf: (sale) => (sale % 2 ? null : Math.floor(sale / 40)) },
  'a deep snowflake': { depth: 6 },
  'references with no copy yet': { salesPerItem: 1, itemOf: (sale) => sale },
  'a unique column': { columns: { code: text((row) => `code-${drawn(row, 4, 1e6)}-${row}`) }, unique: 'code' },
};
const OTHER_INTERFACES: readonly Interface[] = ['in-process', 'browser client', 'SQL', "PostgreSQL's protocol"];

export const CASES: readonly Case[] = [
  { name: 'client', shape: {}, through: 'client' },
  ...Object.entries(SHAPES).map(([name, shape]): Case => ({ name, shape, through: 'client' })),
  {
    name: 'a hot dimension row',
    shape: { isHot: true, itemOf: (sale) => (sale % 4 ? Math.floor(sale / 10) : 0) },
    through: 'client',
    features: ['joined get', 'indexed list', 'aggregate'],
  },
  { name: 'heavy deletes', shape: { isThinned: true }, through: 'client', scale: 2 },
  {
    name: 'a group for each row',
    shape: { columns: { note: text(() => ''), batch: integer((row) => (row * 7919) % 1_000_003) }, groupBy: 'batch' },
    through: 'client',
    scale: 10,
    features: ['aggregate'],
  },
  ...OTHER_INTERFACES.map((through) => ({ name: through, shape: {}, through })),
  { name: 'command line', shape: {}, through: 'command line', features: ['bulk load', 'get', 'aggregate'] },
];

/** Node compiles code as it gets hot, so each interface first runs on small tables of its own. A command never gets hot. */
export function withRehearsals(cases: readonly Case[]): Case[] {
  return cases.flatMap((subject, at) => {
    const { name, through } = subject;
    const isFirst = through !== 'command line' && cases.findIndex((other) => other.through === through) === at;
    return isFirst ? [{ name, through, shape: {}, scale: 0.2, isRehearsal: true }, subject] : [subject];
  });
}
