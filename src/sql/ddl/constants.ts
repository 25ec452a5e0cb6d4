import type { A_Const, Node, TypeName } from 'libpg-query';
import { isNumeric } from '../../plan/expression-type.ts';
import type { JsonValue } from '../../schema/json-value.ts';
import type { ColumnType } from '../../schema/model.ts';
import { fromPortable, toPortable } from '../../schema/portable.ts';
import { cellWriter, ValueError } from '../../schema/values.ts';
import { lastName } from '../parse-tree.ts';
import { type Enums, kindOf } from './column-types.ts';

const CLOCKS = new Set(['now', 'transaction_timestamp', 'statement_timestamp', 'clock_timestamp']);
const INTEGER = /^-?\d+$/;
const BOOLEANS = new Map([
  ...['t', 'true', 'y', 'yes', 'on', '1'].map((word) => [word, true] as const),
  ...['f', 'false', 'n', 'no', 'off', '0'].map((word) => [word, false] as const),
]);

export function isNow(node: Node): boolean {
  if ('FuncCall' in node) return CLOCKS.has(lastName(node.FuncCall.funcname));
  return 'SQLValueFunction' in node && node.SQLValueFunction.op!.includes('TIMESTAMP');
}

/** A literal as a schema's JSON writes it. Undefined unless it is exactly a value of the type. */
export function constantOf(node: Node, type: ColumnType, enums: Enums): JsonValue | undefined {
  const text = literalText(node, type, enums);
  if (text === null || text === undefined) return text;
  try {
    const write = cellWriter({ type, nullable: false, identifying: false });
    return toPortable(type, write(valueOfText(text, type)));
  } catch (error) {
    if (error instanceof ValueError || error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** Whether a cast leaves any value of the type as it is. */
export function isIdleCast(cast: TypeName, type: ColumnType, enums: Enums): boolean {
  return cast.typmods === undefined && kindOf(cast, enums) === type.kind;
}

function literalText(node: Node, type: ColumnType, enums: Enums): string | null | undefined {
  if ('A_Const' in node) return textOf(node.A_Const);
  if (!('TypeCast' in node)) return undefined;
  const cast = node.TypeCast.typeName!;
  const text = literalText(node.TypeCast.arg!, type, enums);
  if (text === null || text === undefined || isIdleCast(cast, type, enums)) return text;
  const kind = cast.typmods === undefined && isNumeric(type) ? kindOf(cast, enums) : undefined;
  return kind === 'decimal' || ((kind === 'int' || kind === 'bigint') && INTEGER.test(text)) ? text : undefined;
}

function textOf({ isnull, ival, fval, boolval, sval }: A_Const): string | null | undefined {
  if (isnull) return null;
  if (ival) return String(ival.ival ?? 0);
  if (boolval) return String(boolval.boolval ?? false);
  return sval ? (sval.sval ?? '') : fval?.fval;
}

/** Text that does not fit is passed on, for `cellWriter` to refuse. */
function valueOfText(text: string, type: ColumnType): unknown {
  switch (type.kind) {
    case 'int':
      return INTEGER.test(text) ? Number(text) : text;
    case 'float':
      return text.trim() !== '' && Number.isFinite(Number(text)) ? Number(text) : fromPortable(type, text);
    case 'boolean':
      return BOOLEANS.get(text.toLowerCase());
    case 'json':
      return JSON.parse(text);
    case 'bytes':
      return text === '' || text.startsWith('\\x') ? fromPortable(type, text.slice(2)) : text;
    default:
      return fromPortable(type, text);
  }
}
