import { fileURLToPath } from 'node:url';
import { expect } from 'chai';
import { BUGS } from '../../sim/planted-bugs/bugs.ts';
import { patchedFiles } from '../../sim/planted-bugs/patch.ts';

const root = fileURLToPath(new URL('../..', import.meta.url));

describe('the planted bugs', () => {
  it('all still apply to the source', () => {
    for (const bug of BUGS) expect(patchedFiles(root, bug).size, bug.name).to.be.above(0);
  });

  it('are refused when their text is gone, or is there twice', () => {
    const plant = (find: string) => () =>
      patchedFiles(root, { name: 'a bug', patches: [['src/base/errors.ts', find, '']] });
    expect(plant('no such text')).to.throw('finds 0 places');
    expect(plant('export function')).to.throw(/finds [2-9] places/);
  });
});
