import type { Node, TransactionStmt, VariableSetStmt } from 'libpg-query';
import { unsupported } from '../../sql/errors.ts';
import { placed, type Statement } from '../../sql/statement.ts';
import { NO_MODIFIER } from '../../sql/values/cells.ts';
import { TEXT } from '../../sql/values/types.ts';
import type { Command } from './command.ts';
import { SessionError } from './session-error.ts';
import { settingNamed, type Settings } from './settings.ts';
import type { SqlSession } from './sql-session.ts';

/** The command for a statement that manages the session rather than data; undefined for any other. */
export function utilityOf(session: SqlSession, statement: Statement): Command | undefined {
  const { node, location } = statement;
  try {
    if ('TransactionStmt' in node) return transactionCommand(session, node.TransactionStmt, location);
    if ('VariableSetStmt' in node) return setCommand(session, node.VariableSetStmt, location);
    if ('VariableShowStmt' in node) return showCommand(session, node.VariableShowStmt.name!);
    if ('DeallocateStmt' in node) {
      const { name } = node.DeallocateStmt;
      return utility(name === undefined ? 'DEALLOCATE ALL' : 'DEALLOCATE', () => session.deallocate(name));
    }
    if (!('DiscardStmt' in node) || node.DiscardStmt.target !== 'DISCARD_ALL') return undefined;
    return utility('DISCARD ALL', () => {
      if (session.block !== undefined)
        throw new SessionError('activeTransaction', 'DISCARD ALL cannot run inside a transaction block');
      session.deallocate(undefined);
      session.configure(() => session.initial, false);
    });
  } catch (error) {
    throw placed(error, statement);
  }
}

/** `run` may return another tag. */
function utility(tag: string, run: () => Promise<string> | void, recovers: boolean = false): Command {
  return {
    parameters: [],
    columns: undefined,
    writes: false,
    recovers,
    async run() {
      const given = await run();
      return { rows: [], tag: () => given ?? tag };
    },
  };
}

function transactionCommand(session: SqlSession, statement: TransactionStmt, location: number): Command {
  const { kind, options, savepoint_name: name = '', chain } = statement;
  const block = (what: string): NonNullable<SqlSession['block']> => {
    if (session.block?.isImplicit === false) return session.block;
    throw new SessionError('noActiveTransaction', `${what} can only be used in transaction blocks`);
  };
  const end = async (commits: boolean): Promise<string> => {
    if (session.block?.isImplicit !== false)
      session.events.warn({ sqlState: '25P01', message: 'there is no transaction in progress' });
    if (commits) await session.commit();
    else session.rollBack();
    return commits ? 'COMMIT' : 'ROLLBACK';
  };
  if (chain) unsupported('AND CHAIN', location);
  switch (kind) {
    case 'TRANS_STMT_BEGIN':
    case 'TRANS_STMT_START':
      return utility(kind === 'TRANS_STMT_BEGIN' ? 'BEGIN' : 'START TRANSACTION', () => {
        session.begin();
        session.configure((settings) => withModes(settings, options, ''), true);
      });
    case 'TRANS_STMT_COMMIT':
      return utility('COMMIT', () => end(session.status !== 'E'), true);
    case 'TRANS_STMT_ROLLBACK':
      return utility('ROLLBACK', () => end(false), true);
    case 'TRANS_STMT_SAVEPOINT':
      return utility('SAVEPOINT', () => block('SAVEPOINT').save(name));
    case 'TRANS_STMT_RELEASE':
      return utility('RELEASE', () => block('RELEASE SAVEPOINT').release(name));
    case 'TRANS_STMT_ROLLBACK_TO':
      return utility('ROLLBACK', () => block('ROLLBACK TO SAVEPOINT').rollBackTo(name), true);
    default:
      return unsupported('a prepared transaction', location);
  }
}

/** Every level runs as serializable, which the standard allows, and a snapshot never needs deferring. */
function withModes(settings: Settings, modes: readonly Node[] = [], prefix: '' | 'default_'): Settings {
  return modes.reduce((changed, mode) => {
    const { defname, arg } = 'DefElem' in mode ? mode.DefElem : {};
    return defname === 'transaction_read_only' ? changed.with(prefix + defname, constantText(arg!)) : changed;
  }, settings);
}

function setCommand(session: SqlSession, statement: VariableSetStmt, location: number): Command {
  const { kind, name = '', args = [], is_local: isLocal = false } = statement;
  const set = (tag: string, change: (settings: Settings) => Settings, onlyHere: boolean = isLocal): Command => ({
    ...utility(tag, () => session.configure(change, onlyHere)),
    isLocal: onlyHere,
  });
  if (kind === 'VAR_RESET_ALL')
    return set('RESET', (settings) =>
      session.initial.with('transaction_read_only', settings.get('transaction_read_only')),
    );
  if (kind === 'VAR_SET_VALUE') return set('SET', (settings) => settings.with(name, args.map(constantText).join(', ')));
  if (kind === 'VAR_SET_DEFAULT' || kind === 'VAR_RESET')
    return set(kind === 'VAR_RESET' ? 'RESET' : 'SET', (settings) => settings.with(name, session.initial.get(name)));
  if (name === 'TRANSACTION') return set('SET', (settings) => withModes(settings, args, ''), true);
  if (name === 'SESSION CHARACTERISTICS') return set('SET', (settings) => withModes(settings, args, 'default_'));
  return unsupported('this form of SET', location);
}

function showCommand(session: SqlSession, asked: string): Command {
  const { name } = settingNamed(asked);
  const value = (): string =>
    name === 'transaction_read_only' ? (session.isReadOnly ? 'on' : 'off') : session.settings.get(name);
  return {
    ...utility('SHOW', () => {}),
    columns: [{ name, type: TEXT, modifier: NO_MODIFIER }],
    run: async () => ({ rows: [[value()]], tag: () => 'SHOW' }),
  };
}

/** The parser leaves out a zero and an empty text. */
function constantText(node: Node): string {
  if (!('A_Const' in node)) throw new SessionError('featureNotSupported', 'a setting takes only constants');
  const { sval, ival, fval } = node.A_Const;
  return ival === undefined ? (sval?.sval ?? fval?.fval ?? '') : String(ival.ival ?? 0);
}
