import type { Live } from 'firngrid/client';

export function element<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

/** A string becomes a text node, so no value is ever read as markup. */
export function cell(content: string | Node, className: string = ''): HTMLElement {
  const made = Object.assign(document.createElement('td'), { className });
  made.append(content);
  return made;
}

/** Keeps a table's body equal to a live result. A row that has not changed is the same object, and keeps its element. */
export function renderer<Row extends object>(live: Live<Row>, body: HTMLElement, cellsOf: (row: Row) => Node[]): void {
  const drawn = new WeakMap<Row, HTMLElement>();
  let isFirst = true;
  const draw = (row: Row): HTMLElement => {
    const made = Object.assign(document.createElement('tr'), { className: isFirst ? '' : 'changed' });
    made.append(...cellsOf(row));
    drawn.set(row, made);
    return made;
  };
  live.subscribe(() => {
    const rows = live.getSnapshot().map((row) => drawn.get(row) ?? draw(row));
    for (const stale of Array.from(body.children)) if (!rows.includes(stale as HTMLElement)) stale.remove();
    rows.forEach((row, at) => body.children[at] === row || body.insertBefore(row, body.children[at] ?? null));
    isFirst = false;
  });
}
