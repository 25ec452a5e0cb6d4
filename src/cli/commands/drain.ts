import { LIMITS } from '../../base/limits.ts';
import { linkOptions, withAdmin, type ClientOptions } from '../session.ts';
import { print } from '../terminal.ts';

export function runDrain(name: string, options: ClientOptions & { readonly force?: boolean }): Promise<void> {
  return withAdmin(options, async (admin) => {
    const members = (await admin.status()).nodes.filter(({ state }) => state !== 'dropped');
    const node = members.find(({ id, url }) => id === name || new URL(url).href === URL.parse(name)?.href);
    if (node === undefined) {
      const known = members.map(({ id, url }) => `${id} at ${url}`).join(', ');
      throw new Error(`${JSON.stringify(name)} is not the id or URL of a member; the members are ${known}`);
    }
    if (!options.force && !members.some((member) => member !== node && member.state === 'active')) {
      const effect = 'the cluster would stop, and if it runs with --memory its data would be lost';
      throw new Error(`no other node can take over from ${node.url}, so ${effect}; --force stops it anyway`);
    }
    const { timeoutMs = LIMITS.timeoutMs } = await linkOptions(options);
    await admin.drain(node.id, { timeoutMs });
    print(`node ${node.id} at ${node.url} has left`);
  });
}
