import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { parse } from 'csv-parse';
import fc from 'fast-check';
import { defineSchema, dimension, t } from '../../src/schema/index.ts';
import { TableFile, type FileFormat } from '../../src/transfer/table-file.ts';
import { expectRejection } from '../platform/rejection.ts';
import { folderOf, rowsIn } from './files.ts';

function tableOf(columns) {
  return defineSchema({ item: dimension({ columns, key: [Object.keys(columns)[0]] }) }).model.tables[0];
}

const item = tableOf({ item_id: t.int(), name: t.text(), note: t.text().nullable(), price: t.decimal(8, 2) });

function open(content, format: FileFormat = {}, table = item) {
  return TableFile.open(table, join(folderOf({ 'item.csv': content }), 'item.csv'), format);
}

async function read(...args: Parameters<typeof open>) {
  return rowsIn(await open(...args));
}

const valuesOf = async (...args: Parameters<typeof open>) => (await read(...args)).map(({ values }) => values);
const refusal = async (...args: Parameters<typeof open>) =>
  (await expectRejection(read(...args), 'INVALID_ROW')).message;

describe('reading a CSV file', () => {
  const header = 'item_id,name,note,price';
  const [first, second] = ['1,"Axe, light",,1234.50', '2,Crème,"",9.99'];
  const expected = [
    { item_id: 1, name: 'Axe, light', note: null, price: '1234.50' },
    { item_id: 2, name: 'Crème', note: '', price: '9.99' },
  ];

  const sameContent = {
    'as PostgreSQL writes it': `${header}\n${first}\n${second}\n`,
    'a byte-order mark and CRLF': `\ufeff${header}\r\n${first}\r\n${second}\r\n`,
    'mixed line ends and none at the end': `${header}\r${first}\r\n${second}`,
    'semicolons and decimal commas': 'item_id;name;note;price\n1;Axe, light;;1.234,50\n2;Crème;"";9,99\n',
    tabs: 'item_id\tname\tnote\tprice\n1\tAxe, light\t\t1234.50\n2\tCrème\t""\t9.99\n',
    'other spellings of the names': ` Item ID ,NAME,Note ,price\n${first}\n${second}\n`,
    'another order': 'price,note,name,item_id\n1234.50,,"Axe, light",1\n9.99,"",Crème,2\n',
    'empty rows': `\n${header}\n\n${first}\n,,,\n  \n"","","",""\n${second}\n\n`,
    'a title': `The 12" "range\nPrice,2024\n\n${header}\n${first}\n${second}\n`,
    'a column more': `${header},remarks\n${first},a\n${second},b\n`,
    'a repeated header': `${header}\n${first}\n${header}\n${second}\n`,
    'trailing separators': `${header},\n${first},\n${second}\n`,
    'spaces after separators': 'item_id, name, note, price\n1,"Axe, light", , 1234.50\n2, Crème, "", 9.99\n',
    'aligned columns': 'item_id|name      |note|price\n1      |Axe, light|    |1234.50\n2      |Crème     |""  |9.99\n',
  };
  for (const [form, content] of Object.entries(sameContent)) {
    it(`gives the same rows for ${form}`, async () => expect(await valuesOf(content)).to.eql(expected));
  }

  it('splits records as csv-parse does, and refuses what that refuses', async () => {
    const table = tableOf({ id: t.text(), a: t.text().nullable() });
    const unit = fc.constantFrom('"', '""', '"x"', ',', 'a', 'é', '\n1,', '\r\n2,', '\r3,');
    let accepted = 0;
    for (const body of fc.sample(fc.string({ unit, maxLength: 6 }), { seed: 2, numRuns: 300 })) {
      const content = `id,a\n0,${body}`;
      const expected = await promisify(parse)(content, { columns: true, record_delimiter: ['\r\n', '\n', '\r'] }).catch(
        () => 'refused',
      );
      const actual = await valuesOf(content, {}, table).then(
        (rows) => rows.map(({ id, a }) => ({ id, a: a ?? '' })),
        () => 'refused',
      );
      expect(actual, JSON.stringify(body)).to.eql(expected);
      if (actual !== 'refused') accepted++;
    }
    expect(accepted).to.be.within(50, 250);
  });

  it('keeps any text, null and line number, across chunks', async () => {
    const table = tableOf({ id: t.int(), a: t.text().nullable(), b: t.text().nullable() });
    const text = fc.option(
      fc.string({ unit: fc.constantFrom('"', ',', ';', '\n', '\r\n', ' ', 'a', 'é', '😀'), maxLength: 5 }),
    );
    const pairs = fc.sample(fc.tuple(text, text), { seed: 1, numRuns: 20_000 });
    const field = (value) =>
      value === null ? '' : /^$|[",\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value;
    for (const lineEnd of ['\n', '\r\n']) {
      const records = pairs.map(([a, b], id) => `${id},${field(a)},${field(b)}${lineEnd}`);
      let next = 2;
      const lines = records.map((record) => (next += record.split('\n').length - 1) - (record.split('\n').length - 1));
      const rows = await read(`id,a,b${lineEnd}${records.join('')}`, {}, table);
      expect(rows).to.eql(pairs.map(([a, b], id) => ({ line: lines[id], values: { id, a, b } })));
    }
  });

  const refused: [string, string | Uint8Array, string][] = [
    ['an empty file', '', 'item.csv: the file is empty'],
    ['no header', `${first}\n`, 'no header found; the first line must name columns of item: item_id, name'],
    ['an unknown column', 'item_id,name,price,ntoe\n', 'line 1: item has no column "ntoe"'],
    ['a column named twice', `${header},Name\n`, 'line 1: the header names name twice'],
    ['a missing column', 'item_id,name\n', 'line 1: the header lacks price'],
    ['a row above the header', `${first}\n${header}\n`, 'line 1: this may be a title or a row'],
    ['a short row', `${header}\n1,a,b\n`, 'line 2: the header has 4 fields and this row has 3'],
    ['a long row', `${header}\n1,a,b,2,50\n`, 'line 2: the header has 4 fields and this row has 5'],
    ['a value under no name', `${header},\n${first},x\n`, 'line 2, column 5: "x" stands under no name'],
    ['a missing value', `${header}\n1,,,2\n`, 'line 2, column name: the value is missing'],
    ['a stray quote', `${header}\n1,"a\r\nb",,2\n2,a,12" pan,2\n`, 'line 4, column note: a field with a quote'],
    ['an open quote', `${header}\n${first}\n2,"a,,2\n3,b,,2\n`, 'line 3, column name: a quote opens here'],
    ['Latin-1', Buffer.from(`${header}\n${first}\n${second}\n`, 'latin1'), 'line 3: this is not UTF-8'],
    ['UTF-16', Buffer.from(`\ufeff${header}\n`, 'utf16le'), 'line 1: this is not UTF-8'],
    ['a character cut short', Buffer.from(`${header}\n1,a,,2\né`).subarray(0, -1), 'line 3: this is not UTF-8'],
  ];
  for (const [fault, content, message] of refused) {
    it(`refuses ${fault}`, async () => expect(await refusal(content)).to.include(message));
  }

  it('takes options for nulls and unknown columns', async () => {
    const notes = async (fields, format) =>
      (await valuesOf(`${header}\n${fields.map((field) => `1,"",${field},2\n`).join('')}`, format)).map(
        ({ note }) => note,
      );
    expect(await notes(['NULL', '"NULL"', ''], { nullText: 'NULL' })).to.eql([null, 'NULL', '']);
    expect(await notes(['""', ''], { emptyAsNull: true })).to.eql([null, null]);
    expect(await valuesOf('x,item_id,name,price\ny,1,"Axe, light",1234.5', { ignoreUnknown: true })).to.eql([
      expected[0],
    ]);
  });

  it('reads "" as null only where no field is without quotes', async () => {
    const quoted = '"item_id","name","note","price"\n"1","","","2"\n';
    expect((await valuesOf(quoted))[0]).to.include({ name: '', note: null });
    expect((await valuesOf(quoted, { nullText: '' }))[0]).to.include({ note: '' });
    expect((await valuesOf(`${quoted}"2","a",,"2"\n`)).map(({ note }) => note)).to.eql(['', null]);
  });

  it('notes what it assumed', async () => {
    expect((await open(sameContent['as PostgreSQL writes it'])).notes()).to.eql([]);
    expect((await open(sameContent['a title'])).notes()[0]).to.include('above the header on line 4');
    expect((await open(sameContent['aligned columns'])).notes()[0]).to.include('dropping the spaces');
    expect((await open('"item_id","name","note","price"\n')).notes()[0]).to.include('reading "" as null');
    expect((await open(sameContent['a column more'])).notes()[0]).to.include('leaving out "remarks"');
    expect((await open('item_id,name,price\n')).notes()[0]).to.include('default or null for note');
  });
});

describe('reading a field', () => {
  async function fields(column, texts: string[], format: FileFormat = {}, separator = ',') {
    const lines = [['id', 'value'], ...texts.map((text, id) => [id, `"${text.replaceAll('"', '""')}"`])];
    const content = lines.map((line) => `${line.join(separator)}\n`).join('');
    const rows = await valuesOf(content, format, tableOf({ id: t.int(), value: column.nullable() }));
    return rows.map(({ value }) => value);
  }

  const spellings: [unknown, unknown, string[]][] = [
    [t.int(), -1234567, ['-1234567', ' -1234567 ', '-1,234,567', '-1.234.567', '−1 234 567', '-1234567.0']],
    [t.int(), null, ['', ' ']],
    [t.bigint(), 9007199254740993n, ['9007199254740993', '+9007199254740993']],
    [t.float(), 0.125, ['0.125', '.125', '0,125', '1.25E-1']],
    [t.float(), -Infinity, ['-Infinity', '-inf']],
    [t.float(), NaN, ['NaN']],
    [t.decimal(8, 2), '1234.50', ['1234.50', '1234,50', '1,234.50', '1.234,50', "1'234.50"]],
    [t.boolean(), true, ['t', 'TRUE', 'Yes', '1', 'on']],
    [t.boolean(), false, ['f', 'False', 'N', '0', 'off']],
    [
      t.date(),
      '2024-01-31',
      ['2024/1/31', '20240131', '31/01/2024', '1/31/2024', '31-Jan-2024', '2024-01-31 00:00:00'],
    ],
    [t.date(), '2024-02-01', ['01.02.2024', 'February 1, 2024', 'Thu, 1st Feb 2024']],
    [t.timestamp(), '2024-01-31T00:05:00.123456Z', ['2024-01-31 00:05:00.123456', '2024-01-31 00:05:00.123456+00']],
    [
      t.timestamp(),
      new Date('2024-01-31T00:05:00Z'),
      ['1/31/2024 12:05 AM', '2024-01-31T00:05Z', '31.1.2024 0:05 UTC'],
    ],
    [
      t.timestamp(),
      new Date('2024-01-31T12:05:00+05:30'),
      ['2024-01-31 12:05:00+05:30', 'Jan 31, 2024 12:05 pm +0530'],
    ],
    [t.bytes(), Uint8Array.of(0, 171), ['\\x00ab', '\\x00AB']],
    [t.json(), { a: ['12345678901234567890"', 1.5] }, ['{"a": ["12345678901234567890\\"", 1.50]}']],
    [t.enum(['open', 'paid']), 'paid', ['paid', ' paid']],
  ];
  for (const [column, value, texts] of spellings) {
    it(`reads ${JSON.stringify(texts)}`, async () => {
      for (const text of texts) expect(await fields(column, [text]), text).to.eql([value]);
    });
  }

  const refused: [unknown, string[], string][] = [
    [t.int(), ['1.5'], 'not a whole number'],
    [t.int(), ['1.23457E+11'], 'not a whole number'],
    [t.int(), ['0x10'], 'not a number'],
    [t.int(), ['1.000'], '--decimal'],
    [t.int(), ['9007199254740993'], 'too large'],
    [t.int(), ['NULL'], "--null 'NULL'"],
    [t.float(), ['1,234'], '1234 with --decimal point and 1.234 with --decimal comma'],
    [t.float(), ['1.234', '2,5'], 'an earlier value, "1.234"'],
    [t.float(), ['1e999'], 'outside the range'],
    [t.float(), ['1e-999'], 'outside the range'],
    [t.decimal(8, 2), ['0.125'], '0.125'],
    [t.boolean(), ['2'], 'not a boolean'],
    [t.date(), ['01/02/2024'], '--dates dmy'],
    [t.date(), ['13/01/2024', '01/13/2024'], 'an earlier value, "13/01/2024"'],
    [t.date(), ['31/01/24'], 'four-digit year'],
    [t.date(), ['2023-02-29'], '2023-02-29'],
    [t.date(), ['2024-01-31 10:00'], 'time of day'],
    [t.timestamp(), ['2024-01-31 10:00 CET'], 'not a date'],
    [t.bytes(), ['\\x0g'], 'not bytes'],
    [t.json(), ['{a}'], 'not JSON'],
    [t.json(), ['[12345678901234567890]'], 'would be rounded'],
  ];
  for (const [column, texts, cause] of refused) {
    it(`refuses ${JSON.stringify(texts)}`, async () => {
      const { message } = await expectRejection(fields(column, texts), 'INVALID_ROW');
      expect(message)
        .to.include(`line ${texts.length + 1}, column value: `)
        .and.include(cause);
    });
  }

  it('reads the usual timestamps, whatever their fraction, as Date does', async () => {
    const texts = [
      '0001-01-01 00:00:00',
      '1969-12-31T23:59:59.9Z',
      '2024-02-29 23:05:06.07+00',
      '9999-12-31T23:59:59.999000',
    ];
    const dates = [
      '0001-01-01T00:00Z',
      '1969-12-31T23:59:59.900Z',
      '2024-02-29T23:05:06.070Z',
      '9999-12-31T23:59:59.999Z',
    ];
    expect(await fields(t.timestamp(), texts)).to.eql(dates.map((text) => new Date(text)));
  });

  it('settles an ambiguous value by an option or an earlier value', async () => {
    expect(await fields(t.date(), ['01/02/2024'], { dates: 'mdy' })).to.eql(['2024-01-02']);
    expect(await fields(t.date(), ['13/01/2024', '01/02/2024'])).to.eql(['2024-01-13', '2024-02-01']);
    expect(await fields(t.float(), ['1.234'], { decimal: 'comma' })).to.eql([1234]);
    expect(await fields(t.float(), ['0,5', '1.234'])).to.eql([0.5, 1234]);
    expect(await fields(t.float(), ['1.234'])).to.eql([1.234]);
    await expectRejection(fields(t.float(), ['1.234'], {}, ';'), 'INVALID_ROW', /--decimal/);
  });
});
