import { deepStrictEqual } from 'node:assert';
import { entrant } from '../measure/contest.ts';
import { timedFigure, timesBetter } from '../measure/figure.ts';
import { interleave, sample } from '../measure/timing.ts';
import { STAR_QUERIES, type StarQuery } from '../workload/star.ts';
import { firngridAgainst, row, type Row } from './row.ts';

interface Analyst {
  star(query: StarQuery): Promise<unknown>;
}

const [WARM_QUERY, ...NEW_QUERIES] = STAR_QUERIES;

export const star: Row = row(['oneNode', 'duckdb'], async ({ oneNode, duckdb }, run) => {
  const expected = await duckdb.star(WARM_QUERY);
  const [warm, warmPeer] = await firngridAgainst<Analyst>(run, oneNode, {
    entrants: [entrant('DuckDB, prepared', [], { star: await duckdb.prepareStar(WARM_QUERY) })],
    inFlight: 1,
    unit: 'ms',
    check: async (client) => deepStrictEqual(await client.star(WARM_QUERY), expected),
    call: (client) => client.star(WARM_QUERY),
  });

  // Checking first would spoil a first run, so these answers are compared afterwards.
  const sides = [
    { client: oneNode.client, servers: oneNode.nodes, answers: new Array<unknown>() },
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
    timesBetter('star aggregate over all lines', warm, warmPeer, 3),
    timesBetter(
      "star aggregate, a new query's first run",
      timedFigure('firngrid', first, 'ms'),
      timedFigure('DuckDB', firstPeer, 'ms'),
      1,
    ),
  ];
});
