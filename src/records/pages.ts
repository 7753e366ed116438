import { equalRanges, type Range } from '../shards/range.ts';

/** Parts of the ring that a scan reads at once. Each has at most one page on its way, which bounds memory. */
export const ringLanes: readonly Range[] = equalRanges(16);

/** Covers the hashed space page by page. `readPage` gives the place from which the rest of its range goes on. */
export async function* walkRing<Page extends { readonly next: string }>(
  readPage: (range: Range) => Promise<Page>,
): AsyncGenerator<Page> {
  const queue: { end: string; page: Promise<Page> }[] = [];
  const request = (range: Range): void => {
    const page = readPage(range);
    // It is awaited in its turn, or never if the caller breaks out first.
    page.catch(() => {});
    queue.push({ end: range.end, page });
  };
  for (const lane of ringLanes) request(lane);
  for (let lane = queue.shift(); lane; lane = queue.shift()) {
    const page = await lane.page;
    if (page.next < lane.end) request({ start: page.next, end: lane.end });
    yield page;
  }
}
