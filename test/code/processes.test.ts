import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { connect, defineSchema, fact, t } from '../../src/index.ts';
import { builtPackage, ROOT, startDev } from '../cli/built-package.ts';
import { scratchFolder } from '../support/processes.ts';
import { failure, range } from './fixture.ts';

const MODULE = `
  import { defineSchema, fact, GridError, procedure, skip, t } from 'firngrid';
  const schema = defineSchema({ tally: fact({ columns: { id: t.int(), n: t.int() }, key: ['id'] }) });
  export const add = procedure(schema, 'tally', ({ tally }, id: number, how?: string) => {
    if (how === 'refuse') throw new GridError('PRECONDITION_FAILED', 'not now');
    while (how === 'loop');
    try {
      return tally.insert({ id, n: 1 }).n;
    } catch (error) {
      if (!(error instanceof GridError)) throw error;
      return tally.update(id, { id: skip, n: { increment: 1 } }).n;
    }
  });`;

/** A CommonJS project with its own copy of the package, as when the command is installed globally. */
function moduleWithOwnCopy(): string {
  const project = scratchFolder();
  const copy = join(project, 'node_modules/firngrid');
  mkdirSync(copy, { recursive: true });
  for (const part of ['package.json', 'dist/src'])
    cpSync(join(builtPackage(), part), join(copy, part), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'), 'junction');
  writeFileSync(join(project, 'package.json'), '{}');
  writeFileSync(join(project, 'code.ts'), MODULE);
  return join(project, 'code.ts');
}

describe('procedures in node processes', () => {
  const schema = defineSchema({ tally: fact({ columns: { id: t.int(), n: t.int() }, key: ['id'] }) });
  let dev;
  let grid;

  before(async () => {
    dev = await startDev('--nodes', '3', '--module', moduleWithOwnCopy());
    grid = await connect(dev.url, { schema, timeoutMs: 30_000 });
  });

  after(async () => {
    await grid?.close();
    await dev?.end('SIGTERM');
  });

  it('runs a module that imports another copy of the package', async () => {
    const { add } = grid.module().procedures;
    expect([await add(-1), await add(-1)]).to.eql([1, 2]);
    await failure(add(-1, 'refuse'), 'PRECONDITION_FAILED', 'not now');
  });

  it('loses at most one busy node, and no row, to a call that loops for ever', async () => {
    const { add } = grid.module().procedures;
    const { nodes } = await grid.status();
    const { leader } = await grid.locate('tally', 0);
    // The others keep the leader, and then its successor, too busy to watch every run.
    const [before, looping, later] = [range(200).map(() => add(0)), add(0, 'loop'), range(200).map(() => add(0))];
    try {
      await failure(looping, 'LIMIT_EXCEEDED', 'ran for more than');
      await Promise.all([...before, ...later]);
      expect(await grid.tables.tally.get(0)).to.eql({ id: 0, n: 400 });
    } finally {
      process.kill(nodes.find(({ id }) => id === leader).pid, 'SIGKILL');
    }
  });
});
