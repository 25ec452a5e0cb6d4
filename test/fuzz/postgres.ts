import { connect } from 'node:net';
import { expect } from 'chai';
import { Dice } from '../../sim/world/dice.ts';
import { served } from '../server/fixture.ts';
import { mutateBytes } from './mutate.ts';
import type { Notes } from './target.ts';

const CASES_A_SEED = 100;

type Message = readonly [kind: string, body: Buffer];

const int32 = (value: number) => Buffer.from(new Int32Array([value]).buffer).reverse();
const sized = (hex: string) => Buffer.concat([int32(hex.length / 2), Buffer.from(hex, 'hex')]);
const hexOf = (text: string) => Buffer.from(text).toString('hex');
/** Text is a C string, and a number 16 bits. */
const message = (kind: string, ...fields: (string | number | Buffer)[]): Message => [
  kind,
  Buffer.concat(
    fields.map((field) =>
      typeof field === 'string'
        ? Buffer.from(`${field}\0`)
        : typeof field === 'number'
          ? int32(field).subarray(2)
          : field,
    ),
  ),
];
const framed = ([kind, body]: Message) => Buffer.concat([Buffer.from(kind), int32(body.length + 4), body]);

const STARTUP = message('', 3, 0, 'user', 'analyst', 'options', '-c statement_timeout=2000 --DateStyle=ISO', '');
const SYNC = message('S');

/** A parameter of each type, in text and in binary. */
const PARAMETERS = [
  ['int8', '42', '000000000000002a'],
  ['float8', '1.5e3', '4097700000000000'],
  ['numeric', '-12345.678e2', '0003000140000003000109291a7c'],
  ['bool', 'true', '01'],
  ['date', '2030-01-02', '00002ace'],
  ['timestamptz', '2030-01-02 03:04:05.678+01', '00035d1f2b3c4d5e'],
  ['interval', '1 year 2 days 03:04:05', '0000000292573580000000020000000c'],
  ['uuid', '123e4567-e89b-42d3-a456-426614174000', '123e4567e89b42d3a456426614174000'],
  ['bytea', '\\x0102', '0102'],
  ['jsonb', '{"a": [1, "é"]}', `01${hexOf('{"a": [1]}')}`],
  ['text[]', '{a,"b c",NULL}', `0000000100000001000000190000000200000001${'0000000161'}ffffffff`],
] as const;

const bound = (type: string, format: number, hex: string) => [
  message('P', 's', `select $1::${type}, $1::${type}::text`, 0),
  message('B', 'p', 's', 1, format, 1, sized(hex), 1, format),
  message('D', 'Pp'),
  message('E', 'p', int32(0)),
  SYNC,
];

const CONVERSATIONS: Record<string, Message[][]> = {
  startup: [[STARTUP], [message('', 1234, 5679), STARTUP], [message('', 1234, 5678, int32(1), int32(2))]],
  password: [
    [
      STARTUP,
      message('p', 'SCRAM-SHA-256', sized(hexOf('n,,n=,r=abcdef'))),
      message('p', Buffer.from('c=biws,r=abcdef,p=AAAA')),
    ],
    [STARTUP, message('p', 'a.b.c')],
  ],
  simple: [
    `begin; insert into customer values (1, 'a') on conflict do nothing; update "order" set total = total + 1; rollback`,
    `select c.name, count(*) from customer c left join "order" o on o.customer_id = c.id where c.email like 'a%' group by 1`,
    `set timezone = 'UTC'; select relname from pg_class where relname ~ '^(ord)+er$'; show all`,
  ].map((text) => [message('Q', text)]),
  extended: [
    [
      message('P', 's', 'select * from generate_series(1, $1)', 1, int32(23)),
      message('D', 'Ss'),
      message('B', '', 's', 0, 1, sized(hexOf('5')), 0),
      message('E', '', int32(2)),
      message('H'),
      message('E', '', int32(0)),
      message('C', 'Ss'),
      SYNC,
      message('F', int32(1), 0, 0, 0),
      message('d', 'row'),
    ],
  ],
  'text parameter': PARAMETERS.map(([type, text]) => bound(type, 0, hexOf(text))),
  'binary parameter': PARAMETERS.map(([type, , hex]) => bound(type, 1, hex)),
};

const [open, locked] = [await served(), await served('a secret')];

/** Sends the bytes, ends its side, and gives all that the server said before it closed. */
async function exchange(port: number, bytes: Buffer, isPatient = false): Promise<string> {
  const socket = connect(port, '127.0.0.1');
  const chunks: Buffer[] = [];
  socket.on('data', (chunk) => chunks.push(chunk)).on('error', () => {});
  socket.write(bytes);
  // The server may be right to wait for the rest of a message.
  const ending = setTimeout(() => socket.end(), isPatient ? 20_000 : 20);
  await new Promise((resolve) => socket.once('close', resolve));
  clearTimeout(ending);
  return Buffer.concat(chunks).toString('latin1');
}

/** Each changed conversation ends with its connection closed and no internal error, and the server goes on. */
export async function fuzz(seed: number, notes: Notes) {
  const dice = new Dice(seed);
  for (let count = 0; count < CASES_A_SEED; count++) {
    const [name, all] = dice.pick(Object.entries(CONVERSATIONS));
    const messages = dice.pick(all);
    const chosen = dice.pick(name.endsWith('parameter') ? [...messages, ...Array(8).fill(messages[1])] : messages);
    const change = ([kind, body]: Message): Buffer =>
      dice.pick([
        () => mutateBytes(dice, framed([kind, body])),
        () => framed([dice.pick('QPBDECHSFpdcfX'.split('')), body]),
        () => framed([kind, mutateBytes(dice, body)]),
        () => framed([kind, mutateBytes(dice, body)]),
        () =>
          framed([kind, Buffer.from(body).fill(dice.pick([0, 0x2d, 0x39, 0x7f, 0x80, 0xff]), ...spanIn(dice, body))]),
        () =>
          framed([kind, Buffer.from(body).fill(dice.pick([0, 0x2d, 0x39, 0x7f, 0x80, 0xff]), ...spanIn(dice, body))]),
      ])();
    const whole = [...(['startup', 'password'].includes(name) ? [] : [STARTUP]), ...messages, message('X')];
    const bytes = Buffer.concat(whole.map((each) => (each === chosen ? change(each) : framed(each))));
    notes.count(name);
    notes.trying(bytes);
    const said = await exchange((name === 'password' ? locked : open).address.port, bytes);
    expect(/\0CXX000\0M([^\0]*)/.exec(said)?.[1], 'an internal error').to.equal(undefined);
    notes.count(/E[^]{4}S(ERROR|FATAL)/.exec(said)?.[1] ?? 'no error');
  }
  const sound = [STARTUP, message('Q', `select 'still' || ' here'`), message('X')];
  expect(await exchange(open.address.port, Buffer.concat(sound.map(framed)), true)).to.include('still here');
}

function spanIn(dice: Dice, { length }: Buffer): [start: number, end: number] {
  const start = dice.int(0, length);
  return [start, Math.min(length, start + dice.int(1, 2))];
}
