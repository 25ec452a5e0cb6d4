import { expect } from 'chai';
import { expectRejection } from '../platform/rejection.ts';
import { range, useGrid } from './fixture.ts';

describe('update by recipe', () => {
  const the = useGrid();
  beforeEach(() =>
    the.tables.sample.insert({ id: 1, ratio: NaN, at: new Date(0), doc: { tags: [] }, blob: Uint8Array.of(1) }),
  );

  it('lands all of 50 racing recipes, on a fact and on a copied dimension', async () => {
    await the.tables.order.insertMany(range(20).map((id) => ({ id, customerId: 1 })));
    await Promise.all([
      ...range(50).map((n) => the.tables.sample.update(1, (draft) => void draft.doc.tags.push(n))),
      ...range(50).map(() => the.tables.customer.update(1, (draft) => draft.credit++)),
    ]);
    expect((await the.tables.sample.get(1))!.doc.tags).to.have.members(range(50));
    expect((await the.tables.order.get(3, { with: { customer: true } }))!.customer.credit).to.equal(50);
  });

  it('sees changes made inside a Date or bytes, and ignores a value returned in passing', async () => {
    const stored = await the.tables.sample.update(1, (draft) => {
      draft.blob![0] = 9;
      return draft.at!.setTime(1000);
    });
    expect(stored).to.deep.include({ at: new Date(1000), blob: Uint8Array.of(9) });
  });

  it('takes a row that the recipe returns, but not an object that it has just assigned', async () => {
    const { sample } = the.tables;
    expect(await sample.update(1, (draft) => ({ ...draft, count: 4 }))).to.include({ count: 4 });
    expect(await sample.update(1, ({ count }) => ({ count: count + 1 }))).to.include({ count: 5 });
    expect(await sample.update(1, (draft) => (draft.doc = { count: 9 }))).to.deep.include({
      count: 5,
      doc: { count: 9 },
    });
    expect(await sample.update(1, (draft) => (draft.doc ??= {}))).to.include({ count: 5 });
    expect(await sample.update(1, (draft) => ({ ...draft, text: `was ${draft.count++}`, count: 7 }))).to.deep.include({
      count: 7,
      text: 'was 5',
      doc: { count: 9 },
    });
  });

  it('writes only what changed, so microseconds that no Date holds survive', async () => {
    const at = '2030-01-01T00:00:00.000123Z';
    await the.tables.sample.update(1, { at });
    await the.tables.sample.update(1, (draft) => void (draft.text = 'x'));
    expect(await the.tables.sample.count({ where: { at, text: 'x' } })).to.equal(1);
  });

  it('puts one zero in place of the other', async () => {
    const { sample } = the.tables;
    for (const ratio of [0, -0]) {
      for (const recipe of [(draft: any) => void (draft.ratio = ratio), () => ({ ratio })]) {
        await sample.update(1, { ratio: -ratio });
        expect(Object.is((await sample.update(1, recipe)).ratio, ratio)).to.equal(true);
      }
    }
  });

  it("leaves the caller's objects unfrozen", async () => {
    const doc = { increment: 1 };
    expect((await the.tables.sample.update(1, (draft) => void (draft.doc = doc))).doc).to.deep.equal(doc);
    expect(doc).not.to.be.frozen;
  });

  it('honours a condition', async () => {
    const bump = () => the.tables.sample.update(1, (draft) => draft.count++, { if: { count: { lt: 3 } } });
    const results = await Promise.allSettled(range(10).map(bump));
    expect(results.filter(({ status }) => status === 'fulfilled')).to.have.length(3);
    await expectRejection(bump(), 'PRECONDITION_FAILED');
  });

  it('refuses what a patch would refuse, an async recipe and an absent row', async () => {
    const attempt = (recipe: (draft: any) => unknown, id = 1) => the.loose.sample.update(id, recipe);
    await expectRejection(
      attempt((draft) => draft.id++),
      'INVALID_ROW',
      /key cannot change/,
    );
    await expectRejection(
      attempt((draft) => (draft.txet = 'x')),
      'INVALID_ROW',
      /no column "txet"/,
    );
    await expectRejection(
      attempt((draft) => delete draft.text),
      'INVALID_ROW',
      /column text/,
    );
    await expectRejection(
      attempt(async (draft) => draft.count++),
      'INVALID_ROW',
      /async/,
    );
    await expectRejection(
      attempt(() => {}, 2),
      'NOT_FOUND',
      /sample 2/,
    );
    expect((await the.tables.sample.get(1))!.count).to.equal(0);
  });

  it("passes on the recipe's own error", async () => {
    const mine = new RangeError('no');
    const caught = await the.tables.sample
      .update(1, () => {
        throw mine;
      })
      .catch((error) => error);
    expect(caught).to.equal(mine);
  });
});
