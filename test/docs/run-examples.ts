// Writes each example beside this file, as a module that starts with its scene, and runs it. It takes the files of examples and of outcomes.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { format } from 'node:util';
import { scenes, stage } from './scenes.ts';

/** The names among these that the code uses and does not declare at its top level. */
function freeNames(code, names) {
  const declarations =
    code.match(/^(?:export )?(?:import|const|let|function|type)\s+(?:\{[^}]*\}|\[[^\]]*\]|\w+)/gm) ?? [];
  const has = (text, name) => new RegExp(`(?<!\\w|[^.]\\.)${name}\\b`).test(text);
  return names.filter((name) => has(code, name) && !declarations.some((declaration) => has(declaration, name)));
}

const outcomes = {};
writeFileSync(join(import.meta.dirname, 'schema.ts'), "export { schema as default } from './scenes.ts';");
for (const { name, page, code } of JSON.parse(readFileSync(process.argv[2], 'utf8'))) {
  const file = join(import.meta.dirname, `${name}.ts`);
  const scene = Object.hasOwn(scenes, page) ? page : 'default';
  const printed = [];
  console.log = (...values) => printed.push(format(...values));
  mkdirSync(join(import.meta.dirname, name));
  process.chdir(join(import.meta.dirname, name));
  try {
    stage.scope = await scenes[scene](code);
    const names = freeNames(code, Object.keys(stage.scope)).join(', ');
    const lines = [
      "import * as setting from './scenes.ts';",
      `const { ${names} } = setting.stage.scope as Awaited<ReturnType<typeof setting.scenes.${scene}>>;`,
      code.replaceAll(/'wss?:\/\/[^']*'/g, 'setting.stage.url'),
    ];
    writeFileSync(file, lines.join('\n'));
    await import(pathToFileURL(file).href);
    outcomes[name] = { printed };
  } catch (error) {
    outcomes[name] = { error: error.stack };
  }
  for (const end of stage.endings.splice(0)) await end();
}
writeFileSync(process.argv[3], JSON.stringify(outcomes));
// An example may leave its own grid open.
process.exit();
