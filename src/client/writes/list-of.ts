/**
 * An array, for code that single writes share with bulk loads. V8 notes that a literal's arrays outlived a load, and
 * from then on puts them straight in the old generation, which doubled the cost of a single write.
 */
export function listOf<Items extends unknown[]>(...items: Items): Items {
  return items;
}
