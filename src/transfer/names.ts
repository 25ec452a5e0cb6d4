/** Finds an item by its exact name, or else the only one that differs just in case, spaces, `_`, `-` and `'`. */
export function nameFinder<Item extends { readonly name: string }>(
  items: readonly Item[],
): (name: string) => Item | undefined {
  const exact = new Map(items.map((item) => [item.name, item]));
  const loose = new Map<string, Item | undefined>();
  for (const item of items) loose.set(fold(item.name), loose.has(fold(item.name)) ? undefined : item);
  return (name) => exact.get(name) ?? loose.get(fold(name));
}

function fold(name: string): string {
  return name
    .normalize()
    .toLowerCase()
    .replace(/[\s_'-]/g, '');
}
