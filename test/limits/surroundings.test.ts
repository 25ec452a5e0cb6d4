import { expect } from 'chai';
import { Program } from '../support/processes.ts';

const MEMORY = new URL('../../src/platform/memory.ts', import.meta.url).href;
const GIB = 1024 ** 3;

/** Runs `script` in a process of its own, after `os` and `process` have been made to tell of another machine. */
async function report(script: string, flags: readonly string[] = []) {
  const source = `
    import { syncBuiltinESMExports } from 'node:module';
    import os from 'node:os';
    import v8 from 'node:v8';
    const machine = { total: ${64 * GIB}, free: ${32 * GIB}, container: 0 };
    Object.assign(os, { totalmem: () => machine.total, freemem: () => machine.free });
    process.constrainedMemory = () => machine.container;
    syncBuiltinESMExports();
    const { embeddedMemory, servedMemory } = await import('${MEMORY}');
    const shortages = () => [servedMemory(), embeddedMemory(undefined, 1)].map((each) => each.shortage() ?? null);
    console.log(JSON.stringify((() => { ${script} })()));`;
  const program = new Program(process.execPath, [...flags, '--import', 'tsx', '--input-type=module', '-e', source]);
  expect(await program.exited, program.output).to.equal(0);
  return JSON.parse(program.output);
}

describe("a node's surroundings", () => {
  it("set its limit: the container's memory if it has a limit, or else the machine's", async () => {
    const limits = await report(`
      return [0, undefined, 2 ** 64, ${2 * GIB}].map((container) => {
        machine.container = container;
        return [servedMemory().maxBytes(1), embeddedMemory(undefined, 1).maxBytes(1)];
      });`);
    for (const [at, gibs] of [64, 64, 64, 2].entries())
      for (const limit of limits[at]) expect(limit / GIB).to.be.within(0.55 * gibs, 0.6 * gibs);
  });

  it("decide whether it lets more garbage lie: not with little memory, and never in an app's process", async () => {
    // The tag changes with V8's flags.
    const script = `
      const tag = v8.cachedDataVersionTag();
      return [() => embeddedMemory(undefined, 1), servedMemory].map((start) => start() && v8.cachedDataVersionTag() !== tag);`;
    const [small, large] = await Promise.all([256, 2048].map((mib) => report(script, [`--max-old-space-size=${mib}`])));
    expect(small).to.eql([false, false]);
    expect(large).to.eql([false, true]);
  });

  it('make it full when a Linux machine is, but not when a small one has little to spare', async () => {
    const [large, small] = await report(`
      Object.defineProperty(process, 'platform', { value: 'linux' });
      machine.free = ${GIB / 8};
      const large = shortages();
      machine.total = ${GIB / 2};
      return [large, shortages()];`);
    for (const shortage of large) expect(shortage).to.match(/machine/);
    expect(small).to.eql([null, null]);
  });

  it("make it full when its own heap is, but not when an app's is", async () => {
    const [before, [served, embedded]] = await report(
      `const before = shortages();
      const kept = [];
      for (let heap; (heap = v8.getHeapStatistics()).used_heap_size < 0.83 * heap.heap_size_limit; )
        kept.push(new Array(100_000).fill(0.5));
      return [before, shortages(), kept.length];`,
      ['--max-old-space-size=128', '--max-semi-space-size=1'],
    );
    expect(before).to.eql([null, null]);
    expect(served).to.match(/heap/);
    expect(embedded).to.equal(null);
  });
});
