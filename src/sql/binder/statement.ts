import type { Node } from 'libpg-query';
import { fail, SqlError, unsupported } from '../errors.ts';
import type { Select } from '../select.ts';
import type { Statement } from '../statement.ts';
import { TEXT, UNKNOWN } from '../values/types.ts';
import type { SqlType, Value } from '../values/value.ts';
import { bindDelete, bindInsert, bindUpdate } from '../writes/bind.ts';
import type { Write } from '../writes/write.ts';
import { settledQuery } from './coercion.ts';
import { bindExpression } from './expressions.ts';
import type { Names } from './names.ts';
import { expectNode, handled, kindOf } from './nodes.ts';
import { bindQuery } from './query.ts';
import { Scope } from './scope.ts';

export interface BoundStatement {
  readonly body: Select | Write;
  readonly isExplained: boolean;
  /** It reads from more than one place, so its plan may rely on foreign keys. */
  readonly joins: boolean;
  readonly parameters: readonly SqlType[];
}

/** With `values`, the parameters are taken as literals. */
export function bindStatement(
  statement: Statement,
  names: Names,
  declared: readonly (SqlType | undefined)[],
  values?: readonly Value[],
): BoundStatement {
  const { node, location } = statement;
  const parameters = Array.from(declared, (type) => (type === UNKNOWN ? undefined : type));
  const scope = new Scope({
    statement,
    node,
    names,
    parameters,
    values,
    depth: 0,
    deepest: 0,
    sources: 'UpdateStmt' in node || 'DeleteStmt' in node ? 1 : 0,
    expression: bindExpression,
    query: bindQuery,
  });
  try {
    const explain = 'ExplainStmt' in node ? handled(node.ExplainStmt, 'query', 'options') : undefined;
    const option = explain?.options && expectNode(explain.options[0], 'DefElem');
    if (option !== undefined) unsupported(`the option ${option.defname!.toUpperCase()} of EXPLAIN`, option.location);
    const body = bindBody(scope, explain?.query ?? node);
    return {
      body,
      isExplained: explain !== undefined,
      joins: scope.binding.sources > 1,
      parameters: parameters.map((type) => type ?? TEXT),
    };
  } catch (error) {
    if (error instanceof SqlError) error.location ??= location;
    throw error;
  }
}

function bindBody(scope: Scope, node: Node): Select | Write {
  if ('SelectStmt' in node) return settledQuery(scope, scope.nested(node.SelectStmt).query);
  if ('InsertStmt' in node) return bindInsert(scope, node.InsertStmt);
  if ('UpdateStmt' in node) return bindUpdate(scope, node.UpdateStmt);
  if ('DeleteStmt' in node) return bindDelete(scope, node.DeleteStmt);
  if ('TransactionStmt' in node)
    fail('featureNotSupported', 'BEGIN, COMMIT and their kind are not supported here; use grid.transaction');
  const kind = kindOf(node).replace(/Stmt$/, '');
  const words =
    { Create: 'CreateTable', Index: 'CreateIndex', View: 'CreateView', VariableSet: 'Set', VariableShow: 'Show' }[
      kind as string
    ] ?? kind;
  return unsupported(`the statement ${words.replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toUpperCase()}`);
}
