import type { Tasks } from '../../core/tasks.ts';
import type { ShardHost } from '../../shards/host.ts';
import type { ShardService } from '../../shards/service.ts';
import type { Crowds } from '../copies/crowds.ts';
import { borrowMethod } from '../copies/protocol.ts';
import { claimMethod, getMethod, pollMethod, scanMethod, unwatchMethod } from '../protocol.ts';
import { Expiry } from './expiry.ts';
import { trimFeeds } from './feed-memory.ts';
import { Pages } from './pages.ts';
import { Polls } from './polls.ts';
import { borrow, claimOf, get } from './reads.ts';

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
  host.onTick(() => {
    for (const replica of host.held) if (replica.state && replica.raft.leadership) expiry.check(replica.state, replica);
  });
  trimFeeds(tasks, host);
}
