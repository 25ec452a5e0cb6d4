import { expect } from 'chai';
import { connect } from '../../src/index.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { serveNode } from '../../src/platform/serve.ts';
import { expectStocked, schema, stock } from '../platform/library.ts';
import { expectRejection } from '../platform/rejection.ts';
import { freePorts } from '../support/processes.ts';

describe('connect', () => {
  let vacant: string;
  before(async () => (vacant = `ws://127.0.0.1:${(await freePorts(1))[0]}`));

  it("gets in through any address that answers, and uses the cluster's schema when given none", async () => {
    const served = await serveNode({ coordinator: new MemoryCoordinator(), port: 0, partitions: 4 });
    try {
      const typed = await connect([vacant, served.url], { schema });
      await stock(typed);
      await expectStocked(typed).finally(() => typed.close());
      const untyped = await connect(served.url);
      expect(await untyped.tables.book.get(0).finally(() => untyped.close())).to.deep.equal({ id: 0, authorId: 49 });
    } finally {
      await served.close();
    }
  });

  it('names the address at which nothing answered', async () => {
    await expectRejection(connect(vacant, { timeoutMs: 200 }), 'UNAVAILABLE', new RegExp(vacant));
  });

  it('refuses malformed addresses and options', async () => {
    for (const [address, options, message] of [
      [[], {}, /at least one node/],
      [undefined, {}, /not a node's address/],
      [vacant.replace('ws://', ''), {}, /not a node's address/],
      [vacant.replace('ws', 'http'), {}, /not a node's address/],
      [vacant.replace('//', '//me:hunter2@'), {}, /^(?!.*hunter2).*credentials/],
      [vacant, { secret: 'x' }, /no option "secret"; it takes schema, token/],
      [vacant, { tls: {} }, /use wss/],
      [vacant, { token: 7 }, /token/],
      [vacant, { timeoutMs: -1 }, /timeoutMs/],
    ] as const) {
      await expectRejection(connect(address as never, options as never), 'INVALID_QUERY', message);
    }
  });
});
