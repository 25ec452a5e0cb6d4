import { allOf, anyOf, not } from '../../plan/filters.ts';
import type { Filter } from '../../plan/plan.ts';
import { constant, type Expr, type ExprOf } from '../expression.ts';
import { TEXT } from '../values/types.ts';
import type { Value } from '../values/value.ts';
import type { Translator } from './translator.ts';

const MOST_PREFIXES = 16;

/** A test of whether a text's first characters are some literal, as LIKE patterns, which a node can match. */
export function prefixTest(test: ExprOf<'call'>, wanted: boolean, translator: Translator): Filter | undefined {
  const { name } = test.routine;
  const [subject, literal] = test.args;
  if ((name !== '=' && name !== '= any') || literal.kind !== 'constant') return undefined;
  const length = prefixLength(subject);
  const texts = name === '=' ? [literal.value] : ((literal.value ?? []) as Value[]);
  if (length === undefined || texts.length === 0 || texts.length > MOST_PREFIXES) return undefined;
  if (!texts.every((text) => typeof text === 'string')) return undefined;
  const of = translator.value(subject.args[0]);
  if (of === undefined) return undefined;
  const tests = texts.flatMap((text): Filter[] => {
    const characters = Array.from(text).length;
    if (characters > length) return [];
    // A shorter literal is the prefix only of itself.
    const pattern = text.replaceAll(/[\\%_]/g, '\\$&') + (characters === length ? '%' : '');
    const param = translator.setting.slots.add(constant(pattern, TEXT), () => pattern);
    return [{ kind: 'like', of, param, ignoreCase: false }];
  });
  return wanted ? anyOf(tests) : allOf([not({ kind: 'isNull', of }), not(anyOf(tests))]);
}

/** The `n` of `left(text, n)` or `substring(text, 1, n)`. */
function prefixLength(of: Expr): number | undefined {
  if (of.kind !== 'call' || of.type !== TEXT) return undefined;
  const { name } = of.routine;
  const counts = of.args.slice(1).map((arg) => (arg.kind === 'constant' ? arg.value : undefined));
  const isSubstring = (name === 'substring' || name === 'substr') && counts[0] === 1;
  const length = name === 'left' ? counts[0] : isSubstring ? counts.at(1) : undefined;
  return typeof length === 'number' && length >= 0 ? length : undefined;
}
