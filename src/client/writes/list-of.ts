/**
 * The same as an array literal, for what lives as long as a write. V8 watches each literal in the source: once most of
 * its arrays have survived a garbage collection, as in a load or a burst of calls, it makes all later ones in the old
 * generation. That is seldom collected, so they keep their rows alive, which doubles a write's cost. V8 does not watch
 * rest parameters.
 */
export function listOf<Items extends unknown[]>(...items: Items): Items {
  return items;
}
