import type { Follower } from './follow.ts';
import type { Stream } from './types.ts';

/** An iterator whose `return` also ends a `next` that is waiting, which a generator's would queue behind. */
export function streamOf<T>(follower: Follower, items: AsyncGenerator<T, undefined>): Stream<T> {
  const close = async (): Promise<void> => {
    follower.close();
    await items.return(undefined);
  };
  const stream: Stream<T> = {
    next: () => items.next(),
    return: () => close().then(() => ({ done: true, value: undefined })),
    close,
    [Symbol.asyncIterator]: () => stream,
    [Symbol.asyncDispose]: close,
  };
  return stream;
}
