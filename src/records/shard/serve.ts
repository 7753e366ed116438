import type { Tasks } from '../../core/tasks.ts';
import type { ShardHost } from '../../shards/host.ts';
import type { ShardService } from '../../shards/service.ts';
import type { Crowds } from '../copies/crowds.ts';
import { borrowMethod } from '../copies/protocol.ts';
import { claimMethod, getMethod, pollMethod, scanMethod, unwatchMethod } from '../protocol.ts';
import { Expiry } from './expiry.ts';
import type { Feed } from './feed.ts';
import { memoryOf } from './machine.ts';
import { Pages } from './pages.ts';
import { Polls } from './polls.ts';
import { borrow, claimOf, get } from './reads.ts';

/** Changes stay in a feed for one to two of these, unless all feeds together outgrow their memory. */
const feedAgeMs = 60_000;
const maxFeedBytes = 64 * 2 ** 20;

/** A node's side of the stores: reads, watches and expiry for the shards that it holds. */
export function serveRecords(
  tasks: Tasks,
  host: Pick<ShardHost, 'held' | 'rpc' | 'onTick' | 'onReshaped'>,
  service: ShardService,
  crowds: Crowds,
): void {
  const polls = new Polls(tasks);
  const pages = new Pages();
  const expiry = new Expiry(tasks);
  service.handleRead(getMethod, (shard, request, leader, from) => {
    crowds.note(shard.first, request.table, request.place, leader, from);
    return get(shard, request, leader);
  });
  service.handleRead(borrowMethod, borrow);
  service.handleRead(scanMethod, (shard, request, leader) => pages.read(shard, request, leader));
  service.handleRead(claimMethod, claimOf);
  service.handleRead(pollMethod, async (shard, request, leader) => ({
    ...(await polls.poll(shard, request, leader)),
    shard: leader.shard,
  }));
  host.rpc.handle(unwatchMethod, (watcher) => void polls.release(watcher));
  host.onReshaped((replica) => polls.release(replica));

  const allFeeds = (): Feed[] =>
    [...host.held].flatMap(({ state }) => (state ? [...memoryOf(state).feeds.values()] : []));
  tasks.every(feedAgeMs, () => {
    for (const feed of allFeeds()) feed.age();
  });
  host.onTick(() => {
    let feedBytes = 0;
    for (const replica of host.held) {
      const { state, raft } = replica;
      if (!state) continue;
      if (raft.leadership) expiry.check(state, replica);
      const { feeds } = memoryOf(state);
      if (feeds.size > 0) for (const { bytes } of feeds.values()) feedBytes += bytes;
    }
    if (feedBytes <= maxFeedBytes) return;
    const feeds = allFeeds().filter(({ bytes }) => bytes > 0);
    for (const feed of feeds)
      while (feed.bytes > maxFeedBytes / feeds.length && feedBytes > maxFeedBytes) {
        feedBytes -= feed.bytes;
        feed.halve();
        feedBytes += feed.bytes;
      }
  });
}
