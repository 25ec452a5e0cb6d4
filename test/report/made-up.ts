import type { Findings } from '../../sim/study/findings.ts';

const KIB = 1024;
const range = (count: number) => Array.from({ length: count }, (_, at) => at);

export const HOSTILE = [
  '<img src=x onerror="document.title=1">',
  '</style></svg><script>document.title=1</script>',
  '" onmouseover="x" \'&amp;',
  '__proto__',
  '注文明細_überlänge_طلبات',
  'a_very_long_name_'.repeat(8),
];

export interface Shape {
  nodes?: number;
  zones?: number;
  /** The first is the fact. */
  names?: string[];
  /** firngrid's copies as a share of full replication's. */
  copied?: number;
}

export const manyNames = (count: number) => [...HOSTILE, ...range(count - HOSTILE.length).map((at) => `table_${at}`)];

/** Findings of any shape, with figures that are easy to work out by hand. Every third table closes a cycle. */
export function madeUp({ nodes = 3, zones = 0, names = ['sale', 'product'], copied = 0.1 }: Shape = {}): Findings {
  const dimensions = names.slice(1);
  const backups = nodes > 1 ? 1 : 0;
  const partitions = range(256).map((at) => ({
    leader: `n${at % nodes}`,
    backups: range(backups).map(() => `n${(at + 1) % nodes}`),
    rows: 100 + at,
  }));
  const targetsOf = (at: number) => [
    ...range(4).map((child) => 4 * at + child + 1),
    ...(at % 5 === 0 ? [names.length - 1] : []),
    ...(at % 3 === 1 ? [Math.max(1, Math.floor((at - 1) / 4))] : []),
  ];
  const strategies = [
    ['denormalised', 9000],
    ['partitioned', 0],
    ['replicated', 4000],
    ['odc', 2000],
    ['connected', 4000 * copied],
  ] as const;
  return {
    format: 1,
    setup: {
      schema: `${names[0]}.ts`,
      scenario: names[1],
      data: names[1],
      seed: 7,
      nodes,
      zones,
      backups,
      partitions: 256,
      latencyMs: 0.25,
      bandwidthMbps: 10_000,
    },
    tables: names.map((name, at) => ({
      name,
      kind: at === 0 ? 'fact' : 'dimension',
      key: [name],
      partitionBy: [name],
      references: targetsOf(at)
        .filter((to) => to < names.length)
        .map((to) => ({ name: names[to], to: names[to] })),
      rows: at === 0 ? 1_000_000 : 1000 * at,
      connectedRows: at === 0 ? 1_000_000 : 250 * at,
      copies: 321 * at,
      bytes: (500 + at) * KIB,
      copyBytes: at * KIB,
    })),
    nodes: range(nodes).map((at) => ({
      name: `n${at}`,
      zone: zones === 0 ? null : `zone${at % zones}`,
      leads: partitions.filter(({ leader }) => leader === `n${at}`).length,
      backs: partitions.filter((partition) => partition.backups.includes(`n${at}`)).length,
      ledRows: 5000 + at,
      backupRows: 4000 + at,
      copies: 300 + at,
      ledBytes: (400 + at) * KIB,
      backupBytes: 300 * KIB,
      copyBytes: 100 * KIB,
    })),
    partitions,
    hotRows: dimensions.slice(0, 10).map((table) => ({ table, key: `key ${table}`, nodes, referrers: 4321 })),
    sizes: [...new Set([3, 16, 64, 256, nodes])]
      .sort((a, b) => a - b)
      .map((size) => ({
        nodes: size,
        strategies: strategies.map(([name, kib]) => ({
          name,
          copies: Object.fromEntries(dimensions.map((table, at) => [table, (size * kib * (at + 1)) / 4])),
          copyBytes: size * kib * KIB,
          meanNodeBytes: (1000 + kib) * KIB,
          messagesPerJoin: name === 'partitioned' ? 5.25 : 0,
          writesPerDimensionUpdate: kib / 100,
        })),
      })),
    operations: names.map((name, at) => ({
      name: `update ${name}`,
      calls: 50,
      clientMessages: 2,
      peerMessages: 4.5 + at,
      bytes: 1234,
      latencyMs: { p50: 0.61, p99: 1.75, max: 12.5 },
    })),
    timeline: {
      durationMs: 11_000,
      events: [
        { atMs: 0, kind: 'step', text: 'loading' },
        { atMs: 3000, kind: 'fault', text: `lost ${names[1]}` },
        { atMs: 3001, kind: 'change', text: 'grew' },
        { atMs: 5500, kind: 'recovered', text: 'healthy', tookMs: 2500 },
      ],
      samples: range(101).map((at) => {
        const isDown = at >= 20 && at < 45;
        return {
          atMs: 1000 + 100 * at,
          nodes,
          servedPartitions: isDown ? 128 : 256,
          backedUpPartitions: isDown ? 64 : 256,
          succeeded: 10,
          failed: at === 30 ? 4 : 0,
          slowestMs: at === 45 ? 2400 : 1,
        };
      }),
    },
    checks: [{ promise: 'no write was lost', kept: true, detail: `compared ${names[1]}` }],
  };
}
