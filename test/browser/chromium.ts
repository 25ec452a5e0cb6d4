import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium, type Page } from 'playwright-core';

export function launchChromium(): Promise<Browser> {
  const onPath = process.env.PATH!.split(delimiter).map((folder) => join(folder, 'chromium'));
  const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (executablePath === undefined) throw new Error('put chromium on PATH, or its path in CHROMIUM');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/** Text that leaves the window or its card, or lies on other text. What scrolls or ends in an ellipsis is clipped first. */
export function layoutFaults(page: Page): Promise<string[]> {
  return page.evaluate(() => {
    const faults: string[] = [];
    const { scrollWidth, clientWidth } = document.documentElement;
    if (scrollWidth > clientWidth) faults.push(`the page is ${scrollWidth} wide in a window of ${clientWidth}`);
    const pieces: { node: Node; left: number; right: number; top: number; bottom: number }[] = [];
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    for (let node = walker.nextNode(); node !== null; node = walker.nextNode()) {
      const parent = node.parentElement!;
      if (node.textContent!.trim() === '' || !parent.checkVisibility()) continue;
      const clip = parent.closest('.box > *')?.getBoundingClientRect();
      const frame = parent.closest('.box, td, th, .ring, figure, .headlines > div, body')!.getBoundingClientRect();
      const range = document.createRange();
      range.selectNodeContents(node);
      for (const rect of range.getClientRects()) {
        const left = Math.max(rect.left, clip?.left ?? -Infinity);
        const right = Math.min(rect.right, clip?.right ?? Infinity);
        if (right <= left) continue;
        if (
          left < frame.left - 1 ||
          right > frame.right + 1 ||
          rect.top < frame.top - 1 ||
          rect.bottom > frame.bottom + 1
        )
          faults.push(`"${node.textContent}" overflows`);
        pieces.push({ node, left, right, top: rect.top, bottom: rect.bottom });
      }
    }
    pieces.sort((a, b) => a.top - b.top);
    pieces.forEach((a, at) => {
      for (let next = at + 1; next < pieces.length && pieces[next].top < a.bottom - 2; next++) {
        const b = pieces[next];
        if (a.node !== b.node && Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1)
          faults.push(`"${a.node.textContent}" overlaps "${b.node.textContent}"`);
      }
    });
    return faults;
  });
}

/** The lowest WCAG contrast ratio between any text and what lies behind it. */
export async function lowestContrast(page: Page): Promise<number> {
  const pairs = await page.evaluate(() =>
    [...document.body.querySelectorAll('*')]
      .filter(({ childNodes }) => [...childNodes].some((node) => node instanceof Text && node.data.trim() !== ''))
      .filter((element) => element.checkVisibility())
      .map((element) => {
        let behind = element;
        while (getComputedStyle(behind).backgroundColor === 'rgba(0, 0, 0, 0)') behind = behind.parentElement!;
        const { color, fill } = getComputedStyle(element);
        return [element instanceof SVGElement ? fill : color, getComputedStyle(behind).backgroundColor];
      }),
  );
  const ratios = pairs
    .map((pair) => pair.map(luminanceOf).sort((a, b) => a - b))
    .map(([dark, light]) => (light + 0.05) / (dark + 0.05));
  return Math.min(...ratios);
}

function luminanceOf(colour: string): number {
  const [red, green, blue] = colour
    .match(/\d+/g)!
    .map((channel) => Number(channel) / 255)
    .map((level) => (level <= 0.04045 ? level / 12.92 : ((level + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}
