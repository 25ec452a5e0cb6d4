import { LIMITS } from '../../base/limits.ts';
import { quoted } from '../../sql/errors.ts';
import { SessionError } from './session-error.ts';

/** That of the parser. Clients choose their catalog queries by it. */
export const SERVER_VERSION = '18.0';

const LONGEST_VALUE = 1024;
const ANYTHING = /^/;
const ON = /^(on|true|yes|1)$/i;
const SWITCH = /^(on|off|true|false|yes|no|1|0)$/i;
const DURATION = /^(\d+)\s*(ms|s|min|h|)$/;
const UNIT_MS: Readonly<Record<string, number>> = { '': 1, ms: 1, s: 1000, min: 60_000, h: 3_600_000 };
const LEVEL = /^(serializable|repeatable read|read (un)?committed)$/i;

interface Setting {
  readonly name: string;
  readonly initial: string;
  /** The values that it honours; none if undefined. */
  readonly takes?: RegExp;
  /** Every value that it takes comes to the initial one. */
  readonly isFixed?: true;
  /** The protocol tells the client of it. */
  readonly isReported?: true;
}

const SETTINGS: readonly Setting[] = [
  { name: 'application_name', initial: '', takes: ANYTHING, isReported: true },
  { name: 'bytea_output', initial: 'hex', takes: /^hex$/i, isFixed: true },
  {
    name: 'client_encoding',
    initial: 'UTF8',
    takes: /^'?(utf-?8|unicode|sql_ascii)'?$/i,
    isFixed: true,
    isReported: true,
  },
  { name: 'client_min_messages', initial: 'notice', takes: ANYTHING },
  { name: 'DateStyle', initial: 'ISO, MDY', takes: /^iso(, ?(mdy|dmy|ymd))?$/i, isFixed: true, isReported: true },
  { name: 'default_transaction_isolation', initial: 'serializable', takes: LEVEL, isFixed: true },
  { name: 'default_transaction_read_only', initial: 'off', takes: SWITCH, isReported: true },
  { name: 'extra_float_digits', initial: '1', takes: /^[123]$/ },
  { name: 'in_hot_standby', initial: 'off', isReported: true },
  { name: 'integer_datetimes', initial: 'on', isReported: true },
  { name: 'IntervalStyle', initial: 'postgres', takes: /^postgres$/i, isFixed: true, isReported: true },
  { name: 'max_identifier_length', initial: '63' },
  { name: 'search_path', initial: 'public', takes: /^(("?\$user"?|pg_catalog), ?)*"?public"?(, ?pg_catalog)?$/ },
  { name: 'server_encoding', initial: 'UTF8', isReported: true },
  { name: 'server_version', initial: SERVER_VERSION, isReported: true },
  { name: 'server_version_num', initial: '180000' },
  { name: 'standard_conforming_strings', initial: 'on', takes: ON, isFixed: true, isReported: true },
  { name: 'statement_timeout', initial: '0', takes: DURATION },
  { name: 'TimeZone', initial: 'UTC', takes: /^((etc\/)?(utc|gmt)|[+-]?0+(:00)?)$/i, isFixed: true, isReported: true },
  { name: 'transaction_isolation', initial: 'serializable', takes: LEVEL, isFixed: true },
  { name: 'transaction_read_only', initial: 'off', takes: SWITCH },
];

const BY_NAME = new Map(SETTINGS.map((setting) => [setting.name.toLowerCase(), setting]));

/** A session's settings. One that would change answers is refused unless it is honoured. They never change in place. */
export class Settings {
  private readonly changed: ReadonlyMap<string, string>;

  constructor(changed: ReadonlyMap<string, string> = new Map()) {
    this.changed = changed;
  }

  get(name: string): string {
    const setting = settingNamed(name);
    return this.changed.get(setting.name) ?? setting.initial;
  }

  with(name: string, value: string): Settings {
    const setting = settingNamed(name);
    if (value === this.get(name)) return this;
    if (value.length > LONGEST_VALUE || !setting.takes?.test(value)) {
      const cause = `setting ${setting.name} to ${quoted(value)} is not supported; it is ${quoted(this.get(name))}`;
      throw new SessionError('featureNotSupported', cause);
    }
    if (setting.isFixed) return this;
    const spelled = setting.takes === SWITCH ? (ON.test(value) ? 'on' : 'off') : value;
    return new Settings(new Map(this.changed).set(setting.name, spelled));
  }

  /** Clients that look for a server that takes writes go by this. */
  onStandby(): Settings {
    return new Settings(new Map(this.changed).set('in_hot_standby', 'on'));
  }

  /** With none set, a statement has the longest that any call may take. */
  get timeoutMs(): number {
    const set = this.changed.get('statement_timeout');
    if (set === undefined) return LIMITS.timeoutMs;
    const [, amount, unit] = DURATION.exec(set)!;
    return Math.min(Number(amount) * UNIT_MS[unit] || Infinity, LIMITS.timeoutMs);
  }

  reported(): (readonly [name: string, value: string])[] {
    return SETTINGS.filter(({ isReported }) => isReported).map(({ name }) => [name, this.get(name)]);
  }
}

/** For one that is the same in every session. */
export function constantSetting(name: string): string {
  const { takes, isFixed, initial } = settingNamed(name);
  if (takes === undefined || isFixed) return initial;
  throw new SessionError('featureNotSupported', `current_setting is not supported for ${quoted(name)}; use SHOW`);
}

export function settingNamed(name: string): Setting {
  const setting = BY_NAME.get(name.toLowerCase());
  if (setting !== undefined) return setting;
  throw new SessionError('undefinedObject', `unrecognized configuration parameter ${quoted(name)}`);
}
