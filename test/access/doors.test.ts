import { expect } from 'chai';
import type { Host } from '../../src/base/host.ts';
import { RULE_OF } from '../../src/node/access/request-rules.ts';
import { realHost } from '../../src/platform/host.ts';
import { createTokenAt } from '../../src/platform/tokens.ts';
import { decode } from '../../src/wire/codec.ts';
import { ASK, type RequestFrame } from '../../src/wire/requests.ts';
import { expectRejection } from '../platform/rejection.ts';
import { scratchFolder } from '../support/processes.ts';
import { DOORS } from './doors.ts';
import { type Guarded, guardedCluster, PRIVATE, SECRET, tokenFor } from './fixture.ts';

/** A host that notes the kinds of the requests that leave it. */
function noting(kinds: Set<number>): Host {
  const dial: Host['network']['dial'] = (url, events) => {
    const socket = realHost.network.dial(url, events);
    const send = (frame: Uint8Array) => {
      for (const [kind] of (decode(frame) as RequestFrame)[3] ?? []) kinds.add(kind);
      socket.send(frame);
    };
    return { backlogBytes: 0, send, close: () => socket.close() };
  };
  return { ...realHost, network: { dial } };
}

describe('every door', () => {
  let cluster: Guarded;
  const shown: string[] = [SECRET];

  before(async () => {
    cluster = await guardedCluster(1, { bucket: scratchFolder() });
    await cluster.serve({ role: 'analytics', bucket: undefined });
  });
  after(() => cluster.close());

  const allRows = () => Promise.all(Object.values(cluster.grid.tables).map((table) => table.find({} as never)));

  it('has a rule, and a row in this table, for each kind of request', () => {
    const tested = Object.values(DOORS).flatMap(({ asks = [] }) => asks);
    expect(tested).to.have.members(Object.keys(ASK));
    expect(Object.entries(ASK).filter(([, ask]) => RULE_OF.get(ask) === undefined)).to.deep.equal([]);
  });

  for (const [name, { asks = [], enough, lacking, refusal, knock }] of Object.entries(DOORS)) {
    it(`${name}: is shut to no token, an expired one, a forged one and one that lacks the right`, async () => {
      const strangers: (readonly [string | undefined, RegExp | undefined])[] = [
        [undefined, /missing/],
        [createTokenAt(Date.now() - 2000, { secret: SECRET, expiresIn: '1s', admin: ['*'] }), /expired/],
        [tokenFor({ secret: `not ${SECRET}`, admin: ['*'] }), /nor signed/],
        ...(lacking === null ? [] : [[tokenFor(lacking), refusal] as const]),
      ];
      const before = await allRows();
      for (const [token, message] of strangers) {
        const error = await expectRejection(knock({ cluster, host: realHost, token }), 'UNAUTHORIZED', message);
        if (token !== undefined) shown.push(token.split('.')[2]);
        for (const text of [PRIVATE, ...shown]) expect(error.message).not.to.include(text);
      }
      expect(await allRows()).to.deep.equal(before);

      const kinds = new Set<number>();
      const token = tokenFor(enough);
      shown.push(token.split('.')[2]);
      const told = JSON.stringify([await cluster.grid.status(), cluster.nodes[0].node.keeper.map]);
      await knock({ cluster, host: noting(kinds), token });
      expect([...kinds]).to.include.members(asks.map((ask) => ASK[ask]));
      const secrets = [SECRET, ...shown.slice(-4)];
      expect(secrets.filter((text) => told.includes(text))).to.deep.equal([]);
    });
  }

  it('has put no secret and no token in the log', () => {
    const log = cluster.logged.join('');
    expect(log).to.include('slow');
    expect(shown.filter((text) => log.includes(text))).to.deep.equal([]);
  });
});
