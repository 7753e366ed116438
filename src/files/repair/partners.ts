import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import { leaseMs } from '../../peers/support.ts';
import { review } from '../messages.ts';
import type { RepairContext } from './replicator.ts';

/** A node that is cut off for longer notices that itself, and then reviews all its files. */
const remindForMs = 30_000;
const remindEveryMs = 2000;

interface Partner {
  readonly peer: Peer;
  readonly files: Set<string>;
  /** Its life when it was last looked at, or `gone`. */
  seen: string | undefined;
}

/** The other holders of this node's pinned files. One heartbeat to each serves all the files that the two share. */
export class Partners {
  private readonly byId = new Map<string, Partner>();
  private readonly byFile = new Map<string, readonly Peer[]>();

  constructor(private readonly context: Pick<RepairContext, 'runtime' | 'peers' | 'rpc' | 'replaceAfterMs'>) {}

  set(fileId: string, peers: readonly Peer[]): void {
    for (const peer of peers) {
      const partner = this.byId.get(peer.id) ?? { peer, files: new Set(), seen: undefined };
      this.byId.set(peer.id, partner);
      partner.files.add(fileId);
    }
    for (const { id } of this.byFile.get(fileId) ?? []) {
      const files = peers.some((peer) => peer.id === id) ? undefined : this.byId.get(id)?.files;
      if (files?.delete(fileId) && files.size === 0) this.byId.delete(id);
    }
    if (peers.length > 0) this.byFile.set(fileId, peers);
    else this.byFile.delete(fileId);
  }

  /** The copy here is deleted. Whoever removed the file tells each holder only once, and one may not have heard. */
  forget(fileId: string): void {
    const { rpc, runtime } = this.context;
    const { clock, tasks } = runtime;
    const until = clock.now() + remindForMs;
    const remind = async (peer: Peer): Promise<true | undefined> =>
      clock.now() > until || rpc.call(peer, review, fileId).then(() => true, unanswered);
    for (const peer of this.byFile.get(fileId) ?? []) tasks.spawn(() => tasks.retry(() => remind(peer), remindEveryMs));
    this.set(fileId, []);
  }

  /** The files of which a holder has restarted, returned or stayed away too long, since this was last called. */
  takeDisturbed(): string[] {
    const { peers, rpc, replaceAfterMs } = this.context;
    return [...this.byId.values()].flatMap((partner) => {
      const before = partner.seen;
      const isGone = peers.watch(partner.peer).awayMs >= replaceAfterMs;
      partner.seen = isGone ? 'gone' : (rpc.lifeOf(partner.peer) ?? before);
      return partner.seen !== before && (before || isGone) ? [...partner.files] : [];
    });
  }

  /** The files of which a holder does not answer just now. */
  exposed(): string[] {
    return [...this.byId.values()].flatMap(({ peer, files }) => {
      const { isReachable, awayMs } = this.context.peers.watch(peer);
      return isReachable && awayMs < leaseMs ? [] : [...files];
    });
  }
}
