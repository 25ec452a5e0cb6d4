import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { builtPackage, ROOT, tsc } from '../cli/built-package.ts';
import { runTypeScript } from '../support/processes.ts';
import { examples, PAGES } from './examples.ts';

describe('the docs', () => {
  const all = examples();
  let folder;
  let outcomes;

  before(async () => {
    folder = join(builtPackage(), 'test/docs');
    for (const file of ['scenes.ts', 'run-examples.ts']) cpSync(join(import.meta.dirname, file), join(folder, file));
    const files = ['examples.json', 'outcomes.json'].map((name) => join(folder, name));
    writeFileSync(files[0], JSON.stringify(all));
    const runner = runTypeScript(join(folder, 'run-examples.ts'), files);
    expect(await runner.exited, runner.output).to.equal(0);
    outcomes = JSON.parse(readFileSync(files[1], 'utf8'));
  });

  for (const { name, prints } of all) {
    it(`have an example that runs: ${name}`, () => {
      expect(outcomes[name].error).to.equal(undefined);
      if (prints) expect(outcomes[name].printed).to.eql(prints);
    });
  }

  it('have examples that compile', () => {
    const { compilerOptions } = JSON.parse(readFileSync(join(ROOT, 'examples/tsconfig.json'), 'utf8'));
    const files = all.map(({ name }) => `${name}.ts`);
    writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
    tsc('-p', folder);
  });

  it('have a tour of files that exist', () => {
    const files = readFileSync(join(ROOT, 'docs/tour.md'), 'utf8').match(/[\w/-]+\.ts/g);
    expect(files.filter((file) => !existsSync(join(ROOT, 'src', file)))).to.eql([]);
  });

  it('link only to pages and headings that exist', () => {
    const anchorsOf = (file) =>
      (readFileSync(file, 'utf8').match(/^#+ .*/gm) ?? []).map((heading) =>
        heading
          .replace(/^#+ /, '')
          .toLowerCase()
          .replaceAll(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
    const broken = PAGES.flatMap((page) =>
      [...readFileSync(join(ROOT, page), 'utf8').matchAll(/\]\((?!\w+:)([^)#\s]*)(?:#([^)]*))?\)/g)]
        .filter(([, path, anchor]) => {
          const target = path === '' ? join(ROOT, page) : join(ROOT, dirname(page), path);
          return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
        })
        .map(([link]) => `${page}: ${link}`),
    );
    expect(broken).to.eql([]);
  });
});
