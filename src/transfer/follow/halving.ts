import { hasCode } from '../../client/link/call-error.ts';

/** Does the work at once or, if that proves to be past a limit, a half at a time, in order. Rows can be of any size. */
export async function halving<Item>(items: readonly Item[], work: (some: readonly Item[]) => unknown): Promise<void> {
  try {
    await work(items);
  } catch (error) {
    if (items.length < 2 || !hasCode(error, 'LIMIT_EXCEEDED')) throw error;
    const middle = items.length >> 1;
    await halving(items.slice(0, middle), work);
    await halving(items.slice(middle), work);
  }
}
