import { deepStrictEqual } from 'node:assert';
import { type Contest, entrant } from '../measure/contest.ts';
import { timedFigure, timesBetter } from '../measure/figure.ts';
import { interleave, sample } from '../measure/timing.ts';
import { STAR_QUERIES, type StarQuery } from '../workload/star.ts';
import { firngridAgainst, row, type Row } from './row.ts';

interface Analyst {
  star(query: StarQuery): Promise<unknown>;
}

const [WARM_QUERY, ...NEW_QUERIES] = STAR_QUERIES;

/** A node is one thread, so it takes two nodes to use the two cores that DuckDB does. */
export const star: Row = row(['oneNode', 'twoNodes', 'duckdb'], async ({ oneNode, twoNodes, duckdb }, run) => {
  const expected = await duckdb.star(WARM_QUERY);
  const contest: Contest<Analyst> = {
    entrants: [entrant('DuckDB, prepared', [], { star: await duckdb.prepareStar(WARM_QUERY) })],
    inFlight: 1,
    unit: 'ms',
    check: async (client) => deepStrictEqual(await client.star(WARM_QUERY), expected),
    call: (client) => client.star(WARM_QUERY),
  };
  const [alone, alonePeer] = await firngridAgainst(run, oneNode, contest);
  const [warm, warmPeer] = await firngridAgainst(run, twoNodes, contest);

  // Checking first would spoil a first run, so these answers are compared afterwards.
  const sides = [
    { client: twoNodes.client, servers: twoNodes.nodes, answers: new Array<unknown>() },
    { client: duckdb, servers: [], answers: new Array<unknown>() },
  ];
  const [first, firstPeer] = await interleave(sides, NEW_QUERIES.length, ({ client, servers, answers }, round) =>
    sample(servers, async () => {
      answers.push(await client.star(NEW_QUERIES[round]));
      return 1;
    }),
  );
  deepStrictEqual(sides[0].answers, sides[1].answers);

  return [
    timesBetter('star aggregate over all lines, two nodes', warm, warmPeer, 3),
    timesBetter('star aggregate, one node on one of the cores', alone, alonePeer),
    timesBetter(
      "star aggregate, a new query's first run",
      timedFigure('firngrid', first, 'ms'),
      timedFigure('DuckDB', firstPeer, 'ms'),
      1,
    ),
  ];
});
