import type { IntegerCell } from '../../schema/cell.ts';
import { fail } from '../errors.ts';
import { SQL_LIMITS } from '../limits.ts';
import { shifted } from '../values/calendar.ts';
import { add } from '../values/integers.ts';
import type { Interval } from '../values/interval.ts';
import { jsonAsText, jsonKind, jsonMember, jsonParts } from '../values/json.ts';
import { INT, INT4, INT8, INTERVAL, JSON_TEXT, JSONB, TALLY, TEXT, TIMESTAMP, TIMESTAMPTZ } from '../values/types.ts';
import type { Value } from '../values/value.ts';
import { genericFunction, type SqlFunction, sqlFunction } from './function.ts';
import { joined } from './strings.ts';

type Items = readonly Value[];

const SET = { returnsSet: true };

/** Arrays, JSON, and the functions that give rows. */
export const COLLECTION_FUNCTIONS: readonly SqlFunction[] = [
  sqlFunction('cardinality', ['array'], INT4, (items: Items) => items.length),
  ...['array_length', 'array_upper', 'array_lower'].map((name) =>
    sqlFunction(name, ['array', INT4], INT4, ({ length }: Items, dimension: number) => {
      if (length === 0 || dimension !== 1) return null;
      return name === 'array_lower' ? 1 : length;
    }),
  ),
  genericFunction('[]', ['array', INT4], ([{ element }]) => [
    element!,
    (items: Items, at: number) => items[at - 1] ?? null,
  ]),
  genericFunction('array_to_string', ['array', TEXT], ([{ element }]) => [
    TEXT,
    (items: Items, separator: string) =>
      joined(
        items.filter((item) => item !== null).map((item) => element!.format(item)),
        separator,
      ),
  ]),
  genericFunction('unnest', ['array'], ([{ element }]) => [element!, (items: Items) => items], SET),
  ...[INT4, INT, TALLY, INT8].flatMap((type) =>
    [
      [type, type],
      [type, type, type],
    ].map((parameters) =>
      sqlFunction(
        'generate_series',
        parameters,
        type,
        (first: IntegerCell, last: IntegerCell, step: IntegerCell = 1) =>
          series(first, last, step, (at) => add(at, step)),
        SET,
      ),
    ),
  ),
  ...[TIMESTAMPTZ, TIMESTAMP].map((type) =>
    sqlFunction(
      'generate_series',
      [type, type, INTERVAL],
      type,
      (first: IntegerCell, last: IntegerCell, step: Interval) =>
        series(first, last, step.span, (at) => shifted(at, step)),
      SET,
    ),
  ),
  ...[JSON_TEXT, JSONB].flatMap((type) => [
    ...[TEXT, INT4].flatMap((key) => [
      sqlFunction('->', [type, key], type, jsonMember),
      sqlFunction('->>', [type, key], TEXT, (json: string, name: string | number) =>
        jsonAsText(jsonMember(json, name)),
      ),
    ]),
    sqlFunction(`${type.name}_typeof`, [type], TEXT, jsonKind),
    sqlFunction(`${type.name}_array_length`, [type], INT4, (json: string) => jsonItems(json).length),
    sqlFunction(`${type.name}_array_elements`, [type], type, jsonItems, SET),
    sqlFunction(
      `${type.name}_array_elements_text`,
      [type],
      TEXT,
      (json: string) => jsonItems(json).map(jsonAsText),
      SET,
    ),
  ]),
];

function series(
  first: IntegerCell,
  last: IntegerCell,
  direction: IntegerCell,
  next: (at: IntegerCell) => IntegerCell,
): Items {
  if (direction === 0) fail('invalidParameterValue', 'step size cannot equal zero');
  const items: IntegerCell[] = [];
  for (let at = first; direction > 0 ? at <= last : at >= last; at = next(at)) {
    if (items.push(at) > SQL_LIMITS.seriesRows)
      fail('programLimitExceeded', `a series may have ${SQL_LIMITS.seriesRows} rows`);
  }
  return items;
}

function jsonItems(json: string): string[] {
  return jsonKind(json) === 'array'
    ? jsonParts(json)
    : fail('invalidParameterValue', `a JSON ${jsonKind(json)} is not an array`);
}
