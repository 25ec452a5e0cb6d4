const LONGEST = 128;

/** ` (did you mean "x"?)` for the known name nearest to a mistyped one, or nothing if none is near. */
export function didYouMean(name: string, known: Iterable<string>): string {
  if (name.length > LONGEST) return '';
  let nearest: string | undefined;
  let least = Math.max(1, Math.floor(name.length / 3)) + 1;
  for (const candidate of known) {
    if (Math.abs(candidate.length - name.length) >= least) continue;
    const distance = editDistance(name.toLowerCase(), candidate.toLowerCase());
    if (distance < least) [nearest, least] = [candidate, distance];
  }
  return nearest === undefined ? '' : ` (did you mean ${JSON.stringify(nearest)}?)`;
}

/** Insertions, deletions, replacements and swaps of neighbours. */
function editDistance(left: string, right: string): number {
  const rows = [Array.from({ length: right.length + 1 }, (_, column) => column)];
  for (let row = 1; row <= left.length; row++) {
    const above = rows[row - 1];
    const cells = [row];
    for (let column = 1; column <= right.length; column++) {
      const replace = above[column - 1] + Number(left[row - 1] !== right[column - 1]);
      const swapped = row > 1 && left[row - 1] === right[column - 2] && left[row - 2] === right[column - 1];
      const swap = swapped ? rows[row - 2][column - 2] + 1 : Infinity;
      cells.push(Math.min(above[column] + 1, cells[column - 1] + 1, replace, swap));
    }
    rows.push(cells);
  }
  return rows[left.length][right.length];
}
