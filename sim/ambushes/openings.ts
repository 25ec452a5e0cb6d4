import type { Table } from '../workload/tables.ts';
import { type Place, type Scene, toggled } from './scene.ts';

interface Move extends Place {
  /** The machine that joins or drains. */
  readonly toggle: string;
  readonly from: string;
  readonly keepers: readonly string[];
}

/** Each way in which one join or drain gives a row of these tables another leader. */
export function movesOf(scene: Scene, passes: (table: Table) => boolean): Move[] {
  const { running, dice } = scene;
  const places = scene.places(passes);
  return dice.shuffled([...scene.cluster.freeMachines, ...(running.length > 1 ? running : [])]).flatMap((toggle) => {
    const layout = scene.layoutOn(toggled(running, toggle));
    return places
      .map((place) => ({
        ...place,
        toggle,
        from: scene.keepersOf(place.partition)[0],
        keepers: layout[place.partition],
      }))
      .filter(({ from, keepers }) => keepers[0] !== from);
  });
}

export function holdersOf({ cluster }: Scene, { table, key }: Place): string[] {
  const cells = table.key.map((column) => key[column] as number | string);
  const holders = cluster.nodes.filter(({ node }) => {
    const { copies } = node.store!.tables.find((each) => each.table.name === table.name)!;
    return copies.find(cells, copies.keyPositions) !== 0;
  });
  return holders.map(({ machine }) => machine);
}

export function isCountedFact({ kind, role }: Table): boolean {
  return kind === 'fact' && role === 'counters';
}

export function isPlain(wanted: Table['kind']): (table: Table) => boolean {
  return ({ kind, role }) => kind === wanted && role === 'plain';
}
