import { openGrid } from 'firngrid';
import shop from 'firngrid/schema/shop';

const grid = await openGrid({ schema: shop, nodes: 3 });
const { country, user, order } = grid.tables;
await country.insert({ code: 'NO', name: 'Norway' });
await user.insert({ id: 1, name: 'Ada', countryCode: 'NO' });
await order.insert({ userId: 1, id: 1 });
console.log(await order.get({ userId: 1, id: 1 }, { with: { user: { with: { country: true } } } }));
await grid.close();
