import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../cli/built-package.ts';

/** Its blocks are one program. */
const CONTINUOUS = 'tutorial';

export const PAGES = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)].filter((file) =>
  file.endsWith('.md'),
);

/** Every `ts` block of the README and the docs, with the lines that it says it prints. */
export function examples() {
  return PAGES.flatMap((file) => {
    const page = /(\w[\w-]*)\.md/.exec(file)[1].toLowerCase();
    const text = readFileSync(join(ROOT, file), 'utf8');
    const blocks = [...text.matchAll(/^```tsx?\n([^]*?)^```$/gm)].map(({ 1: code, index }) => ({
      name: `${page}-line-${text.slice(0, index).split('\n').length}`,
      code,
    }));
    const programs = page === CONTINUOUS ? [{ name: page, code: blocks.map(({ code }) => code).join('\n') }] : blocks;
    return programs.map((each) => ({ ...each, page, prints: each.code.match(/(?<=\/\/ → ).*/g) }));
  });
}
