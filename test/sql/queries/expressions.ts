const each = (text: string) => text.split(/;\s+/).map((one) => one.trim());

/** By topic. Many of them fail, which they must do as PostgreSQL does. */
export const EXPRESSIONS: Record<string, string[]> = {
  integers:
    each(`7 / 2; -7 / 2; 7 % -3; -7 % 3; 1 / 0; 1 % 0; 2147483647 + 1; 2147483647::int8 + 1; -2147483648; 2147483648;
    9223372036854775807 + 1; 9223372036854775808; -9223372036854775808 / -1; 9007199254740992 + 1; 3037000500 * 3037000500;
    32767::int2 + 1::int2; 32767::int2 + 1; abs(-2147483648); 6 & 3; 6 | 3; 0x1F + 1_000; mod(9, 4); 2 ^ 10; - (3); '12'::int;
    ' 12 '::int2; '1.5'::int; '99999'::int2; 1 + '2'; '1' + '2'; 2.5::int; 3.5::float8::int; 2.5::float8::int; 'NaN'::float8::int; true::int; 2::bool`),
  numerics:
    each(`1.10 + 2.205; 1.10 * 2.205; 1 / 3.0; 10.0 / 4; 2 / 3.000000000000000000001; 100000000 / 3.0; 0.00001 / 7; 0 / 7.0;
    1e10 / 1e-5; -1.0 / 3; 1.0 / 0; 5.5 % 2; -5.5 % 2; div(7.5, 2); round(2.5); round(-2.5); round(1.005, 2); round(1250, -2); round(1.5, 4);
    trunc(-1.99, 1); floor(-1.1); ceil(-1.1); ceiling(1.1); sign(-0.5); abs(-1.50); 1e3; 1.5e-3; 12.345::numeric(4, 2); 123.4::numeric(4, 2);
    99.995::numeric(4, 2); sqrt(2.0); sqrt(123456789.123); sqrt(0.0001); sqrt(0.0); sqrt(-1.0); power(1.5, 2); power(2.0, -2); power(10.0, 20); 0.5 ^ 10;
    power(0.0, -1); scale(1.230); trim_scale(1.230); 1.0 = 1.00; 'x'::numeric; 0.1::float8::numeric; (1 / 3::float8)::numeric; 1e20::float8::numeric`),
  floats:
    each(`0.1::float8 + 0.2; 1e15::float8; 123456789012345::float8; 0.0001::float8; 0.00001::float8; 1e308::float8 * 10; 1e-308::float8 / 1e100;
    1::float8 / 0; 'Infinity'::float8 - 'Infinity'; '-0'::float8; 'NaN'::float8 > 'Infinity'; 'NaN'::float8 = 'NaN'; '1e999'::float8; round(2.5::float8);
    round(7); sqrt(2); sqrt(-1); ln(0::float8); ln(1::float8); log(1000::float8); exp(1000::float8); power(-8::float8, 0.5); cbrt(27); pi(); degrees(pi()); asin(2); 1.5 + 1::float8`),
  logic:
    each(`null and false; null and true; null or true; not null; null = null; 1 is distinct from null; null is not distinct from null;
    1 in (2, null); 1 in (1, null); 1 not in (2, null); null::int in (1, 2); 1 = any('{}'); null = any('{}'::int[]); 1 <> all(array[2, 3]); 1 <> any(array[1, null]);
    3 > all(array[1, null]); 3 > all(array[4, null]); 'ab' like any(array['x%', 'a%']); 2 between 3 and 1; 2 between symmetric 3 and 1; 2 not between null and 1;
    null is unknown; null::bool is not false; (1, 2) < (1, 3); (1, null) = (2, 3); (1, null) <= (1, 3); (1, 2) in ((1, 2), (3, 4)); (1, null) is null; (1, null) is not null;
    case when false then 1 / 0 else 1 end; case 2 when 1 then 'a' when 2 then 'b' end; case when true then 1 else 2.50 end; case when true then 1 else 'x'::text end;
    coalesce(null, 2, 1 / 0); nullif(1, 1); nullif(1, 2.0); greatest(1, null, 2.5); least('b', 'a'); 'yes'::bool; 'maybe'::bool; 1 and true; 1 = 'a'::text; true < false`),
  text: each(`'a' || 1 || true; 'a' || null; 1 || 2; length('😀é'); octet_length('😀é'); upper('abc'); lower('ABC'); initcap('hello wORLD-x 2nd');
    substring('héllo😀x' from 2 for 5); substring('hello' from 0 for 3); substring('hello' for 2); substr('hello', -1); substr('hello', 2, -1); left('hello', -2); right('hello', -2);
    right('hello', 0); position('l' in '😀hello'); strpos('a', ''); trim('  a '); trim(leading 'xy' from 'yxaxy'); rtrim('axy', 'yx'); btrim('xx', 'x'); lpad('a', 4, 'xy'); rpad('hello', 2);
    lpad('a', -1); replace('aaa', 'aa', '$&'); translate('abca', 'aba', 'x'); reverse('a😀'); repeat('ab', 2); repeat('a', -1); split_part('a,b,c', ',', -1); split_part('a', ',', 0);
    split_part('a', '', 1); concat(1, null, true, 'x'); concat_ws('-', 'a', null, 1.50); ascii('é'); chr(128512); starts_with('abc', 'ab'); 'hello'::varchar(3);
    'abc' like 'a_c'; 'abc' not like '%b'; 'ABC' ilike 'a%'; 'a%' like 'a!%' escape '!'; 'a\\' like 'a\\' escape ''; 'a' < 'B' collate "C"; string_to_array('a,,b', ',');
    '\\x00ff'::bytea; 'a\\\\b\\001'::bytea; encode('ab', 'hex'); length('\\x00ff'::bytea); 'A0EEBC999C0B4EF8BB6D6BB9BD380A11'::uuid; 'x'::uuid`),
  'regular expressions':
    each(`'abc' ~ '^(abc)$'; 'pg_toast' !~ '^pg_'; 'ABC' ~* '^a.c'; 'aaa' ~ '^a{2,3}$'; 'aaaa' ~ '^a{2,3}$'; 'a1' ~ '^[[:alpha:]]\\d$'; 'a]' ~ '[]]';
    'a-' ~ '^[a-]+$'; 'b' ~ '[^a-c]'; 'ab cd' ~ '\\mcd\\M'; '' ~ ''; 'ac' ~ '^(?:a|b)*?c'; 'x' ~ '(a*)*'; 'a.b' ~ 'a\\.b'; 'a b' ~ '^\\S+$'; 'a' ~ '('; 'a' ~ '*'; 'a' ~ '[b-a]'; 'a{' ~ 'a{';
    'abc' operator(pg_catalog.~) 'b' collate pg_catalog.default`),
  time: each(`date '2024-02-29' + 365; date '2024-03-01' - date '2023-03-01'; date '2024-01-31' + interval '1' month; date '1998-12-01' - interval '90' day; date '2023-02-29';
    date 'soon'; timestamp '2024-01-01 10:00+02'; timestamptz '2024-01-01T10:00:00.1234567-02:30'; timestamptz '2024-01-01 24:00'; timestamp '2024-01-01 25:00';
    timestamptz '2024-03-01' - timestamptz '2024-02-27 13:00'; timestamp '1969-12-31 23:59:59.5'::date; timestamp '9000-01-01 00:00:00.000001' + interval '1 microsecond';
    interval '1 year 2 mons -3 days 04:05:06.7'; interval '-1.5 days'; interval '1.5 months'; interval '90'; interval '2 hours ago'; interval '0'; interval '-1 day 1 hour'; interval 'long';
    interval '1 month' * 1.5; interval '1 day' / 7; 2 * interval '1 hour'; - interval '1 year'; interval '30 days' = interval '1 month'; interval '1 day' / 0;
    extract(year from date '2024-12-30'); extract(isoyear from date '2024-12-30'); extract(week from date '2021-01-03'); extract(dow from date '2021-01-03');
    extract(doy from date '2024-12-31'); extract(quarter from date '2024-04-01'); extract(epoch from date '1970-01-02'); extract(hour from date '2024-01-01'); extract(century from date '2000-01-01');
    extract(second from timestamp '2024-01-01 01:02:03.5'); extract(milliseconds from timestamp '2024-01-01 01:02:03.5'); extract(epoch from timestamptz '1969-12-31 23:59:59.5');
    extract(epoch from interval '1 year 1 mon 1 day 1 s'); extract(hour from interval '50 hours'); date_part('month', date '2024-05-01'); date_part('second', interval '1.5 s');
    date_trunc('week', timestamp '2024-01-07 10:00'); date_trunc('QUARTER', date '2024-06-30'); date_trunc('day', timestamptz '2024-03-31 12:00', 'Europe/Paris');
    timestamptz '2024-07-01 12:00' at time zone 'America/New_York'; timestamp '2024-03-31 02:30' at time zone 'Europe/Paris'; make_date(2024, 2, 29); make_date(2023, 2, 29);
    to_timestamp(1700000000.5); age(timestamp '2024-03-01', timestamp '2023-01-31 12:00'); age(timestamp '2020-01-01', timestamp '2024-02-29'); date(timestamp '2024-01-01 10:00');
    to_char(timestamp '2024-03-05 14:07:09.12', 'YYYY-MM-DD"T"HH24:MI:SS.MS Dy, FMDD Mon MONTH HH12 am IYYY IW Q'); date '2024-01-01' < timestamp '2024-01-01 00:00:01'; current_date = now()::date`),
  collections:
    each(`array[1, 2.5]; array['a b', null, '', 'x"\\', 'NULL']; '{1, "2",NULL}'::int[]; '{a\\,b, c d }'::text[]; '{1'::int[]; '{1,,2}'::int[]; array[]::text[]; array[]; (array[1, 2])[2]; (array[1, 2])[3];
    array_length(array[1], 1); array_upper('{}'::int[], 1); cardinality('{}'::int[]); array_to_string(array[1, null, 2], '-'); array[1, 2] < array[1, 2, 0]; array[1]::text[];
    '{"a": {"b": [1, 2.50]}}'::json -> 'a' -> 'b' ->> -1; '{"a": "x\\"y"}'::json ->> 'a'; '{"a": null}'::json ->> 'a'; '[1]'::json -> 'a'; '{"bb":1,"a":[1e2, {}],"bb":2}'::jsonb;
    '{'::json; json_typeof('1'); jsonb_array_length('[1, [2, 3]]'); '1'::json = '1'::json`),
};
