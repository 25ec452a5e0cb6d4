import type { Node, RangeVar } from 'libpg-query';
import { stringsOf } from '../parse-tree.ts';

export interface QualifiedName {
  readonly schema: string | undefined;
  readonly name: string;
}

export const DEFAULT_SCHEMA = 'public';

export function nameOfRelation({ schemaname, relname = '' }: RangeVar): QualifiedName {
  return { schema: schemaname, name: relname };
}

export function nameInList(nodes: readonly Node[] | undefined): QualifiedName {
  const parts = stringsOf(nodes);
  return { schema: parts.at(-2), name: parts.at(-1) ?? '' };
}

/** Things of one kind, by schema and name. */
export class Namespace<Item> {
  private readonly byName: Map<string, Map<string, Item>> = new Map();

  get isEmpty(): boolean {
    return this.byName.size === 0;
  }

  /** A bare name means the one in `public`, or else the only one. */
  get({ schema, name }: QualifiedName): Item | undefined {
    const namesakes = this.byName.get(name);
    const [only] = schema === undefined && namesakes?.size === 1 ? namesakes.values() : [];
    return namesakes?.get(schema ?? DEFAULT_SCHEMA) ?? only;
  }

  /** False, with nothing changed, if the name is taken. */
  add({ schema = DEFAULT_SCHEMA, name }: QualifiedName, item: Item): boolean {
    const namesakes = this.byName.get(name) ?? new Map<string, Item>();
    if (namesakes.has(schema)) return false;
    this.byName.set(name, namesakes.set(schema, item));
    return true;
  }
}
