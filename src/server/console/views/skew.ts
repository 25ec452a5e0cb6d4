import { sum } from '../../../base/sum.ts';
import { INSPECT } from '../../../wire/inspect.ts';
import type { Content } from '../../drawing/markup.ts';
import { formatNumber, mean, most, share } from '../../drawing/numbers.ts';
import { barred, figure, table } from '../../drawing/parts.ts';
import { drawSkew } from '../../drawing/skew.ts';
import { nodeName, silentNodes, unanswered, type View, type Visit } from '../view.ts';

const FULLEST_LISTED = 5;

export const skewView: View = {
  id: 'skew',
  title: 'Skew',
  refreshMs: 2000,
  async draw(visit: Visit): Promise<Content> {
    const answers = await visit.inspect<[partition: number, rows: number][]>([INSPECT.partitions]);
    const nodes = [...answers].flatMap(([id, led]) => (led ? { id, led, rows: sum(led.map(([, rows]) => rows)) } : []));
    const partitions = nodes.flatMap(({ id, led }) => led.map(([partition, rows]) => ({ id, partition, rows })));
    const loads = nodes.map(({ rows }) => rows);
    const sizes = partitions.map(({ rows }) => rows);
    const silent = silentNodes(unanswered(answers));
    if (sum(loads) === 0) return [silent, 'There are no rows yet.'];

    const compared = (rows: number, all: readonly number[]): Content[] => [
      barred(formatNumber(rows), most(all), [rows, 'blue']),
      `${share(rows, mean(all)).toFixed(2)}×`,
    ];
    const byNode = table(
      ['Node', 'Partitions', 'Rows', 'Of the mean'],
      nodes.map(({ id, led, rows }) => [nodeName(visit, id), formatNumber(led.length), ...compared(rows, loads)]),
    );
    const fullest = table(
      ['Partition', 'Leader', 'Rows', 'Of the mean'],
      partitions
        .toSorted((a, b) => b.rows - a.rows)
        .slice(0, FULLEST_LISTED)
        .map(({ partition, id, rows }) => [String(partition), nodeName(visit, id), ...compared(rows, sizes)]),
      2,
    );
    return [
      silent,
      drawSkew(sizes, []),
      figure('Rows that each node leads', [], byNode),
      figure('The fullest partitions', [], fullest),
    ];
  },
};
