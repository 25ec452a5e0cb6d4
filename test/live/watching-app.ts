import { setTimeout as sleep } from 'node:timers/promises';
import { isNativeAccelerationEnabled } from 'msgpackr';
import { defineSchema, fact, openGrid, t } from '../../src/index.ts';

const schema = defineSchema({ note: fact({ columns: { id: t.int(), text: t.text(), data: t.bytes() }, key: ['id'] }) });
const grid = await openGrid({ schema, nodes: 2, partitions: 4 });
const texts = [3, 61, 62, 300, 70_000].flatMap((length) =>
  ['\uFEFF', '\uFEFF\uFEFF'].map((marks) => marks + 'x'.repeat(length)),
);
const rows = texts.map((text, id) => ({ id, text, data: Buffer.from([0xd9, 70, ...Buffer.from(text)]) }));
const isWhole = (found: readonly { text: string; data: Uint8Array }[]) =>
  rows.every(({ text, data }, at) => found[at].text === text && data.equals(found[at].data));

const live = grid.tables.note.watch();
const feed = grid.changes();
const heard = new Promise<void>((resolve) => live.subscribe(() => live.current.length === rows.length && resolve()));
// Only the grid can keep the process alive through this wait.
await sleep(300, undefined, { ref: false });
await grid.tables.note.insertMany(rows);
await heard;
const fed: any[] = [];
for (const _ of rows) await feed.next().then(({ value }) => (fed[value.key] = value.row));
console.log(`native ${isNativeAccelerationEnabled}`);
console.log(`whole ${isWhole(live.current)} ${isWhole(fed)} ${isWhole(await grid.tables.note.find())}`);
void feed.next();
await grid.close();
