export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

export function sumBy<Item>(items: readonly Item[], amount: (item: Item) => number): number {
  return sum(items.map((item) => amount(item)));
}
