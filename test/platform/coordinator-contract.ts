import { expect } from 'chai';
import type { Coordinator } from '../../src/base/coordinator.ts';

/** `freshRegister` makes an empty register, and returns a way to open any number of handles on it. */
export function coordinatorContract(freshRegister: () => () => Coordinator) {
  it('starts empty, at version 0', async () => {
    expect(await freshRegister()().read()).to.deep.equal({ version: 0, text: '' });
  });

  it('swaps only from the current version', async () => {
    const coordinator = freshRegister()();
    expect(await coordinator.swap(1, 'early')).to.equal(false);
    expect(await coordinator.swap(0, 'first')).to.equal(true);
    expect(await coordinator.swap(0, 'late')).to.equal(false);
    expect(await coordinator.swap(2, 'early')).to.equal(false);
    expect(await coordinator.read()).to.deep.equal({ version: 1, text: 'first' });
  });

  it('keeps any text, and counts a swap that repeats it', async () => {
    const open = freshRegister();
    const texts = ['', '', 'Łódź 東京 🧊\n\0"', 'x'.repeat(500_000)];
    for (const [version, text] of texts.entries()) {
      expect(await open().swap(version, text)).to.equal(true);
      expect(await open().read()).to.deep.equal({ version: version + 1, text });
    }
  });

  it('keeps registers apart', async () => {
    await freshRegister()().swap(0, 'one');
    expect((await freshRegister()().read()).version).to.equal(0);
  });

  it('lets exactly one of several rivals win each version, the first included', async () => {
    const open = freshRegister();
    const rivals = Array.from({ length: 6 }, open);
    for (let version = 0; version < 10; version++) {
      const won = await Promise.all(rivals.map((rival, index) => rival.swap(version, `rival ${index}`)));
      expect(won.filter(Boolean)).to.have.length(1);
      for (const rival of rivals) {
        expect(await rival.read()).to.deep.equal({ version: version + 1, text: `rival ${won.indexOf(true)}` });
      }
    }
  });

  it('loses no update and serves no stale read under contention', async () => {
    const open = freshRegister();
    let acknowledged = 0;
    const append = async (letter: string) => {
      const coordinator = open();
      for (let stored = 0; stored < 10;) {
        const floor = acknowledged;
        const { version, text } = await coordinator.read();
        expect(version).to.be.at.least(floor).and.to.equal(text.length);
        if (!(await coordinator.swap(version, text + letter))) continue;
        acknowledged = Math.max(acknowledged, version + 1);
        stored++;
      }
    };
    const letters = ['a', 'b', 'c', 'd'];
    await Promise.all(letters.map(append));
    const { text } = await open().read();
    expect(text.split('').sort().join('')).to.equal(letters.map((letter) => letter.repeat(10)).join(''));
  });
}
