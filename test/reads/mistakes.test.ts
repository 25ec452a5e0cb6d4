import { expect } from 'chai';
import { LIMITS } from '../../src/base/limits.ts';
import { expectRejection } from '../platform/rejection.ts';
import { collect, range, useShop } from './fixture.ts';

const bucket = (group: object) => ({ groupBy: { day: { trunc: 'day', of: 'placedAt', ...group } } });

const MISTAKES: [method: string, query: unknown, message: RegExp][] = [
  ['find', { where: { status: undefined } }, /order\.where\.status: is undefined; pass `skip`/],
  ['find', { where: { id: { gt: undefined } } }, /where\.id\.gt: is undefined/],
  ['find', { where: { or: [undefined] } }, /where\.or\[0\]: is undefined/],
  ['find', { where: { id: { in: [1, undefined] } } }, /where\.id\.in: expected a safe integer, got undefined/],
  ['count', { where: undefined }, /where: is undefined/],
  ['find', { where: { stauts: 'open' } }, /unknown name "stauts" \(did you mean "status"\?\)/],
  ['find', { where: { customer: { region: { nme: 'x' } } } }, /where\.customer\.region: unknown name "nme"/],
  ['find', { where: { id: { gtt: 1 } } }, /unknown operator "gtt"/],
  ['find', { where: { id: '1' } }, /where\.id: expected a safe integer, got "1"/],
  ['find', { where: { id: true } }, /expected a value of type int, got true/],
  ['find', { where: { id: [1, 2] } }, /write \{ in: \[\.\.\.\] \}/],
  ['find', { where: { id: { in: 1 } } }, /in: expected an array/],
  ['find', { where: { id: { gt: null } } }, /gt: expected a value of type int, got null/],
  ['find', { where: { status: /open/ } }, /expected a string, got an instance of RegExp/],
  ['find', { where: { id: { like: '1%' } } }, /like takes text, not int/],
  ['find', { where: { status: { like: 'a\\' } } }, /escape character/],
  ['find', { where: { status: { isNull: 'yes' } } }, /expected true or false/],
  ['find', { where: { extra: { eq: 1 } } }, /json column can only be tested for null/],
  ['find', { where: { lines: { qty: 1 } } }, /where\.lines: unknown option "qty"; choose from some, every, none/],
  ['find', { where: { and: { id: 1 } } }, /expected an array of filters/],
  ['find', { wher: {} }, /unknown option "wher" \(did you mean "where"\?\)/],
  ['find', { asOf: new Date() }, /order keeps no history/],
  ['find', null, /expected an object, got null/],
  ['find', { select: ['customer'] }, /ask for it in `with`/],
  ['find', { select: 'id' }, /expected an array of column names/],
  ['find', { select: { id: false } }, /select\.id: expected true, got false/],
  ['find', { select: { customer: true } }, /ask for it in `with`/],
  ['find', { orderBy: ['id'] }, /a direction too, as in \{ "id": "asc" \}/],
  ['find', { offset: 10 }, /there is no offset; use page/],
  ['find', { where: { OR: [] } }, /did you mean "or"/],
  ['find', { where: { 'customer.name': 'x' } }, /write \{ "customer": \{ "name": … \} \}/],
  ['find', { with: { line: true } }, /did you mean "lines"/],
  ['find', { with: { customer: { limit: 1 } } }, /with\.customer: unknown option "limit"/],
  ['find', { with: { customer: undefined } }, /with\.customer: expected an object, got undefined/],
  ['find', { with: { lines: { limit: -1 } } }, /with\.lines\.limit: expected a whole number, 0 or more, got -1/],
  ['find', { limit: '5' }, /limit: expected a whole number/],
  ['find', { orderBy: { id: 'DESC' } }, /expected "asc" or "desc"/],
  ['find', { orderBy: { 'lines.qty': 'asc' } }, /"lines" leads to many rows/],
  ['find', { orderBy: { customer: { name: 'asc' } } }, /"customer" is not a column/],
  ['find', { orderBy: { extra: 'asc' } }, /json/],
  ['count', { limit: 1 }, /unknown option "limit"/],
  ['page', {}, /needs a limit/],
  ['page', { limit: 0 }, /limit of 1 or more/],
  ['aggregate', {}, /needs `select` or `groupBy`/],
  ['aggregate', { select: { n: { sum: 'status' } } }, /select\.n: sum takes numbers, not text/],
  ['aggregate', { select: { n: { sum: 'id', max: 'id' } } }, /exactly one of/],
  ['aggregate', { select: { n: { sum: { mul: ['id', 'status'] } } } }, /mul\[1\]: mul takes numbers, not text/],
  ['aggregate', { select: { n: { sum: { div: ['id', 0] } } } }, /division by zero/],
  ['aggregate', { groupBy: { n: 'id' }, select: { n: { count: true } } }, /"n" names two results/],
  ['aggregate', { groupBy: ['status'], having: { id: 1 } }, /having: unknown name "id"/],
  ['aggregate', { groupBy: ['status'], orderBy: { id: 'asc' } }, /unknown column of the result "id"/],
  ['aggregate', bucket({ trunc: 'fortnight' }), /expected one of year/],
  ['aggregate', bucket({ tz: 'Mars/Olympus' }), /expected a zone/],
  ['aggregate', bucket({ of: 'status' }), /not a date or timestamp/],
];

describe('mistakes in queries', () => {
  const shop = useShop();

  for (const [method, query, message] of MISTAKES) {
    it(`${method} says ${message.source}`, () =>
      expectRejection(shop.loose.order[method](query), 'INVALID_QUERY', message));
  }

  it('are rejections, never thrown', async () => {
    const { order } = shop.loose;
    const wrong = { nope: 1 };
    const calls = [
      order.get(1, wrong),
      order.getMany(1),
      order.getMany([1], wrong),
      order.explain(wrong),
      collect(order.scan(wrong)),
    ];
    await Promise.all(calls.map((call) => expectRejection(call, 'INVALID_QUERY')));
  });

  it('include queries that are too deep or too long', async () => {
    const { order } = shop.loose;
    const nested = (depth: number) => range(depth).reduce<object>((inner) => ({ or: [inner, { id: -1 }] }), { id: 1 });
    expect(await order.count({ where: nested(LIMITS.queryDepth - 1) })).to.equal(1);
    await expectRejection(order.count({ where: nested(LIMITS.queryDepth + 2) }), 'LIMIT_EXCEEDED', /deep/);
    const endless: any = {};
    endless.not = endless;
    await expectRejection(order.count({ where: endless }), 'LIMIT_EXCEEDED', /deep/);
    const anyOf = (count: number) => ({ where: { or: range(count).map((id) => ({ id })) } });
    expect(await order.count(anyOf(LIMITS.queryTerms / 2 - 5))).to.equal(4);
    await expectRejection(order.count(anyOf(LIMITS.queryTerms)), 'LIMIT_EXCEEDED', /terms/);
    expect(await order.count({ where: { id: { in: range(10 * LIMITS.queryTerms) } } })).to.equal(4);
  });

  it('do not include changing a query after the call', async () => {
    const query = { where: { id: { in: [1, 2] } as object }, select: ['id'] };
    const list = [3];
    const first = shop.loose.order.find(query);
    query.where.id = { in: list };
    query.select[0] = 'customerId';
    const second = shop.loose.order.find(query);
    const scanned = shop.loose.order.scan(query);
    list[0] = 4;
    expect(await first).to.deep.equal([{ id: 1 }, { id: 2 }]);
    expect(await second).to.deep.equal([{ customerId: 2 }]);
    expect(await collect(scanned)).to.deep.equal([{ customerId: 2 }]);
  });
});
