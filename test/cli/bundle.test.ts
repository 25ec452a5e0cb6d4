import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'chai';
import { Program } from '../support/processes.ts';
import { builtPackage } from './built-package.ts';

describe('the bundle', () => {
  it('has no part that fails to load, however rarely it is used', async () => {
    const folder = join(builtPackage(), 'dist/src/chunks');
    const parts = readdirSync(folder).map((name) => pathToFileURL(join(folder, name)).href);
    const source = `for (const part of ${JSON.stringify(parts)}) await import(part); console.log('loaded');`;
    const loader = new Program(process.execPath, ['--input-type=module', '--eval', source]);
    expect([await loader.exited, loader.output]).to.eql([0, 'loaded\n']);
    expect(parts.length).to.be.above(0);
  });
});
