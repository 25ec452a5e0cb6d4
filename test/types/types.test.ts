import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { measure } from './budget.ts';
import { checkSource, ROOT, tsc } from './compiler.ts';

const FOLDER = join(ROOT, 'test/types');
const DIRECTIVE = '// @ts-expect-error ';

describe('inferred types', () => {
  it('infers rows and results, and rejects each mistake', () => {
    expect(tsc(FOLDER)).to.deep.equal({ status: 0, output: '' });
  });

  it('names each mistake in a short error', () => {
    const source = readFileSync(join(FOLDER, 'mistakes.ts'), 'utf8');
    const { output } = checkSource(source.replaceAll(DIRECTIVE, '// ').replaceAll("from '.", `from '${FOLDER}/.`));
    const errors = output.split(/^\S*source\.mts/m).slice(1);
    const quotes = source
      .split('\n')
      .flatMap((text, at) =>
        text.startsWith(DIRECTIVE) ? [{ line: at + 2, text: text.slice(DIRECTIVE.length) }] : [],
      );
    expect(quotes).to.have.length.above(50);
    for (const { line, text } of quotes) {
      const error = errors.filter((each) => each.startsWith(`(${line},`)).join('');
      expect(error, `line ${line}`).to.include(text).and.have.length.below(560);
    }
  });

  it('checks 100 tables and 300 queries within a budget of instantiations', () => {
    expect(measure().instantiations).to.be.within(10_000, 750_000);
  });
});
