/**
 * An array, for what lives as long as a write. V8 notes that a literal's arrays outlived a load or a burst of calls, and
 * from then on puts them straight in the old generation, where they keep their rows alive. That doubles a write's cost.
 */
export function listOf<Items extends unknown[]>(...items: Items): Items {
  return items;
}
