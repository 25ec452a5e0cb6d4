import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { builtPackage, ROOT, tsc } from '../cli/built-package.ts';
import { runTypeScript, type Program } from '../support/processes.ts';

describe('the examples', () => {
  let examples: string;
  before(() => cpSync(join(ROOT, 'examples'), (examples = join(builtPackage(), 'examples')), { recursive: true }));

  it('type-check against the built package', () => tsc('-p', examples));

  it('has a quick start that prints a joined row', async () => {
    const program = runTypeScript(join(examples, 'quick-start.ts'), []);
    expect(await program.exited, program.output).to.equal(0);
    expect(program.output).to.include("status: 'open'").and.include("name: 'Norway'");
  });

  describe('the shop service', () => {
    let service: Program;
    let origin: string;
    before(async () => {
      service = runTypeScript(join(examples, 'shop-service/main.ts'), [], { PORT: '0', FIRNGRID_URL: undefined });
      [origin] = await service.printed(/http:\S+(?=\n)/);
    });
    after(async () => expect(await service.end('SIGTERM')).to.equal(0));

    async function call(expected: number, method: string, path: string, body?: unknown) {
      const response = await fetch(origin + path, {
        method,
        body: typeof body === 'string' ? body : JSON.stringify(body),
      });
      const text = await response.text();
      expect(response.status, text).to.equal(expected);
      return text === '' ? undefined : JSON.parse(text);
    }
    const cents = (decimal: string) => Number(decimal.replace('.', ''));
    const revenue = async () =>
      (await call(200, 'GET', '/revenue')).reduce((sum, group) => sum + cents(group.revenue), 0);

    it('places, reads, pays and deletes an order', async () => {
      const path = '/users/3/orders/9000';
      const order = { lines: [{ productId: 7, qty: 2 }] };
      const before = await revenue();
      await call(201, 'PUT', path, order);
      await call(409, 'PUT', path, order);
      const { user, lines } = await call(200, 'GET', path);
      expect([user.id, lines[0].product.id, lines[0].price]).to.eql([3, 7, lines[0].product.price]);
      expect((await call(200, 'GET', '/users/3/orders'))[0].id).to.equal(9000);
      expect((await call(409, 'DELETE', '/products/7')).code).to.equal('STILL_REFERENCED');

      await call(200, 'POST', `${path}/payment`);
      await call(409, 'POST', `${path}/payment`);
      expect(await revenue()).to.equal(before + 2 * cents(lines[0].price));
      await call(204, 'DELETE', path);
      await call(404, 'GET', path);
      expect(await revenue()).to.equal(before);
    });

    it('pages through products, and searches them', async () => {
      const products = [];
      for (let path = '/products'; path;) {
        const { rows, next } = await call(200, 'GET', path);
        products.push(...rows);
        path = next && `/products?after=${encodeURIComponent(next)}`;
      }
      expect(new Set(products.map(({ id }) => id)).size).to.equal(200);
      const ropes = products.filter(({ name }) => name.includes('rope'));
      expect((await call(200, 'GET', '/products?search=ROPE')).rows).to.eql(ropes.slice(0, 20)).and.not.be.empty;
      expect((await call(200, 'GET', '/products?search=%25')).rows).to.eql([]);
    });

    it('answers a bad request with a status that says why', async () => {
      const path = '/users/3/orders/9001';
      await call(400, 'PUT', path, '{');
      await call(400, 'PUT', path, { lines: [{ productId: 7, qty: 'two' }] });
      await call(422, 'PUT', path, { lines: [{ productId: 7, qty: 0 }] });
      await call(422, 'PUT', path, { lines: [{ productId: 9999, qty: 1 }] });
      await call(422, 'PUT', '/users/9999/orders/1', { lines: [{ productId: 7, qty: 1 }] });
      await call(400, 'GET', '/products?after=nonsense');
      await call(404, 'POST', `${path}/payment`);
      await call(404, 'GET', '/nowhere');
    });
  });
});
