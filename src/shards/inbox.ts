import type { Rpc } from '../rpc/rpc.ts';
import type { ShardHost } from './host.ts';
import * as messages from './raft/messages.ts';

/** Hands each of Raft's messages to the replica that it is for. */
export function deliverRaftMessages(
  rpc: Pick<Rpc, 'on'>,
  host: Pick<ShardHost, 'find' | 'replica' | 'unlessRetired' | 'retire' | 'vacate' | 'journal'>,
): void {
  rpc.on(messages.append, (message, from) => {
    // The leader sends it again, which is cheaper than a queue without bound in front of a slow disk.
    if (!host.journal.isBacklogged) host.unlessRetired(message.shard, from)?.raft.onAppend(message, from);
  });
  rpc.on(messages.appendReply, (reply, from) => host.find(reply.shard)?.raft.onAppendReply(reply, from));
  rpc.on(messages.voteRequest, (request, from) =>
    host.unlessRetired(request.shard, from)?.raft.election.onRequest(request, from),
  );
  rpc.on(messages.voteReply, (reply, from) => host.find(reply.shard)?.raft.election.onReply(reply, from));
  rpc.on(messages.takeOver, ({ shard, term }) => host.find(shard)?.raft.election.takeOver(term));
  rpc.on(messages.probe, (probe, from) => host.unlessRetired(probe.shard, from)?.raft.onProbe(probe, from));
  rpc.on(messages.resigned, ({ shard, term }, from) => host.find(shard)?.raft.onResigned(term, from));
  rpc.on(messages.removed, ({ shard, asOf }) => host.vacate(host.replica(shard), asOf));
  rpc.on(messages.retired, (shard) => host.retire(host.replica(shard)));
}
