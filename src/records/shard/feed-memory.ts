import type { Tasks } from '../../core/tasks.ts';
import type { ShardHost } from '../../shards/host.ts';
import type { Feed } from './feed.ts';
import { memoryOf } from './machine.ts';

/** Changes stay in a feed for one to two of these, unless all feeds together outgrow their memory. */
const feedAgeMs = 60_000;
const maxFeedBytes = 64 * 2 ** 20;

/** Keeps dropping the oldest changes from a node's feeds. When memory is short, the largest feeds pay. */
export function trimFeeds(tasks: Tasks, host: Pick<ShardHost, 'held' | 'onTick'>): void {
  const allFeeds = (): Feed[] => {
    const feeds: Feed[] = [];
    for (const { state } of host.held) if (state) for (const feed of memoryOf(state).feeds.values()) feeds.push(feed);
    return feeds;
  };
  tasks.every(feedAgeMs, () => {
    for (const feed of allFeeds()) feed.age();
  });
  host.onTick(() => {
    const feeds = allFeeds().filter(({ bytes }) => bytes > 0);
    let totalBytes = feeds.reduce((sum, { bytes }) => sum + bytes, 0);
    for (const feed of feeds) {
      while (feed.bytes > maxFeedBytes / feeds.length && totalBytes > maxFeedBytes) {
        totalBytes -= feed.bytes;
        feed.halve();
        totalBytes += feed.bytes;
      }
    }
  });
}
