import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'chai';
import { ROOT } from '../cli/built-package.ts';
import { scratchFolder } from '../support/processes.ts';

const { devDependencies, exports } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const TOOLS = ['typescript', '@types/node'].map((name) => `${name}@${devDependencies[name]}`);
const ENTRIES = Object.keys(exports)
  .filter((entry) => !entry.endsWith('.json'))
  .map((entry) => `firngrid${entry.slice(1).replace('*', 'shop')}`);

/** As in a user's shell: nothing of the npm run that started the tests, but its configuration. */
function shell(node, cwd) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(npm_(?!config_)|npm_config_(local_)?prefix|NODE_OPTIONS|INIT_CWD)/.test(name),
  );
  const path = process.env.PATH.split(delimiter).filter((folder) => !folder.includes('node_modules'));
  const env = { ...Object.fromEntries(inherited), PATH: [dirname(node), ...path].join(delimiter) };
  return (command, ...args) => spawnSync(command, args, { cwd, env, encoding: 'utf8' });
}

function succeeded({ status, stdout, stderr }) {
  expect(status, stdout + stderr).to.equal(0);
  return stdout;
}

describe('the package, installed outside the checkout', function () {
  this.timeout(300_000);
  const sources = { 'a git URL': `git+${pathToFileURL(ROOT).href}` };

  before(() => {
    const folder = scratchFolder();
    succeeded(shell(process.execPath, ROOT)('npm', 'pack', '--pack-destination', folder));
    sources['npm pack'] = join(folder, readdirSync(folder)[0]);
  });

  for (const major of [20, 24]) {
    for (const source of ['npm pack', 'a git URL']) {
      it(`runs the demo and a typed app, from ${source} on Node ${major}`, () => {
        const node = process.env[`NODE_${major}`] ?? process.execPath;
        const app = scratchFolder();
        const run = shell(node, app);
        expect(succeeded(run('node', '-v')), `set NODE_${major} to that version's program`).to.include(`v${major}.`);
        writeFileSync(join(app, 'package.json'), JSON.stringify({ type: 'module', private: true }));
        succeeded(run('npm', 'install', sources[source], ...TOOLS));
        expect(succeeded(run('npx', '--no', 'firngrid', 'demo'))).to.match(/kill/i);

        const compile = (file) =>
          run('npx', '--no', '--', 'tsc', '--strict', '--module', 'nodenext', '--types', 'node', file);
        cpSync(join(import.meta.dirname, 'app.ts'), join(app, 'app.ts'));
        succeeded(compile('app.ts'));
        expect(succeeded(run('node', 'app.js'))).to.equal('Ada 19.90\n');

        writeFileSync(join(app, 'typo.ts'), readFileSync(join(app, 'app.ts'), 'utf8').replace('.name;', '.nmae;'));
        expect(compile('typo.ts').stdout).to.include("'nmae' does not exist");

        writeFileSync(
          join(app, 'all.ts'),
          ENTRIES.map((entry, at) => `export * as e${at} from '${entry}';`).join('\n'),
        );
        succeeded(compile('all.ts'));
        succeeded(run('node', 'all.js'));
      });
    }
  }
});
