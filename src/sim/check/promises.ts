import type { Peer } from '../../core/ids.ts';
import type { ShardHost } from '../../shards/host.ts';
import { type AppendReply, appendReply, type VoteReply, voteReply } from '../../shards/raft/messages.ts';

interface Said {
  readonly term: number;
  votedFor?: string;
  storedIndex: number;
}

/**
 * Holds each node id to the votes and acknowledgements that it has sent. A node that forgets one does harm only if
 * several more faults line up, so this catches at the next restart what a history would show once in a long while.
 */
export class Promises {
  private readonly byNode = new Map<string, Map<number, Said>>();

  constructor(private readonly violated: (what: string) => void) {}

  /** Call it when a node has loaded its disk, before it speaks. */
  recall(host: ShardHost): void {
    for (const [shard, { term, votedFor, storedIndex }] of this.byNode.get(host.self) ?? []) {
      const { raft } = host.replica(shard);
      if (raft.term > term) continue;
      const forgot = (what: string): void => this.violated(`forgotten ${what}: in term ${term} of shard ${shard}`);
      if (raft.term !== term) forgot('term');
      else if (votedFor && raft.votedFor !== votedFor) forgot('vote');
      else if (raft.log.lastIndex < storedIndex) forgot('entry');
    }
  }

  sent(from: string, to: Peer, notice: object, body: unknown): void {
    if (notice === voteReply) {
      const reply = body as VoteReply;
      const said = reply.granted && !reply.pre ? this.said(from, reply) : undefined;
      if (said) said.votedFor = to.id;
    } else if (notice === appendReply) {
      const reply = body as AppendReply;
      const said = reply.accepted ? this.said(from, reply) : undefined;
      if (said) said.storedIndex = Math.max(said.storedIndex, reply.index);
    }
  }

  /** Nothing for a term that the node has since left. */
  private said(id: string, { shard, term }: VoteReply | AppendReply): Said | undefined {
    const shards = this.byNode.get(id) ?? new Map<number, Said>();
    this.byNode.set(id, shards);
    if ((shards.get(shard)?.term ?? -1) < term) shards.set(shard, { term, storedIndex: 0 });
    const said = shards.get(shard);
    return said?.term === term ? said : undefined;
  }
}
