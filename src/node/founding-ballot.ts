import { bool, optional, string, struct, union } from '../core/codec.ts';
import { unanswered } from '../core/errors.ts';
import { digitsOf, type Peer, positionOf } from '../core/ids.ts';
import { method } from '../rpc/messages.ts';
import type { Rpc } from '../rpc/rpc.ts';
import { type Founding, founding, type NodeRecord, type Proposal, proposal } from './node-record.ts';

type Vote = { kind: 'member'; mesh: Founding } | { kind: 'empty'; promised: string; accepted: Proposal | undefined };

/** Without a founding it asks for a promise, and with one for its acceptance. */
const ballotMethod = method(
  161,
  'founding.ballot',
  struct<{ ballot: string; founding: Founding | undefined }>({ ballot: string, founding: optional(founding) }),
  union<Vote>({ member: { mesh: founding }, empty: { promised: string, accepted: optional(proposal) } }),
);
export const foundedMethod = method(162, 'founding.founded', founding, bool);

const timeoutMs = 3000;

/**
 * Single-decree Paxos among empty nodes, with `expect` as the quorum. Since that exceeds half of them, they agree on
 * one founding however many propose, and whoever crashes half way.
 */
export class FoundingBallot {
  private highest = '';

  constructor(
    private readonly rpc: Rpc,
    private readonly record: NodeRecord,
    known: () => Founding | undefined,
  ) {
    rpc.handle(ballotMethod, async ({ ballot, founding }): Promise<Vote> => {
      const mesh = known();
      if (mesh) return { kind: 'member', mesh };
      const before = record.fields;
      if (ballot < before.promised) return { kind: 'empty', promised: before.promised, accepted: undefined };
      const accepted = founding ? { ballot, founding } : before.accepted;
      await record.save({ promised: ballot, accepted });
      return { kind: 'empty', promised: ballot, accepted };
    });
  }

  /** Gives the founding that was chosen, which may be an earlier one; nothing if this attempt failed. */
  async propose(nodes: Peer[], expect: number, draft: (founders: Peer[]) => Founding): Promise<Founding | undefined> {
    const last = [this.highest, this.record.fields.promised].sort().at(-1);
    const ballot = digitsOf(last ? positionOf(last) + 1 : 1) + this.rpc.self.id + this.rpc.self.life;
    this.highest = ballot;

    const promises = await this.poll(nodes, ballot, undefined);
    if (promises.mesh || promises.agreed.length < expect) return promises.mesh;
    const earlier = promises.accepted.sort((a, b) => (a.ballot < b.ballot ? 1 : -1))[0];
    const chosen = earlier?.founding ?? draft(promises.agreed);

    const acceptances = await this.poll(promises.agreed, ballot, chosen);
    if (acceptances.mesh || acceptances.agreed.length < expect) return acceptances.mesh;
    await Promise.all(promises.agreed.map((node) => this.rpc.call(node, foundedMethod, chosen).catch(unanswered)));
    return chosen;
  }

  private async poll(
    nodes: Peer[],
    ballot: string,
    founding: Founding | undefined,
  ): Promise<{ mesh?: Founding; agreed: Peer[]; accepted: Proposal[] }> {
    const ask = (node: Peer): Promise<Vote | undefined> =>
      this.rpc.call(node, ballotMethod, { ballot, founding }, timeoutMs).catch(unanswered);
    const votes = await Promise.all(nodes.map(ask));
    const agreed: Peer[] = [];
    const accepted: Proposal[] = [];
    for (const [at, vote] of votes.entries()) {
      if (vote?.kind === 'member') return { mesh: vote.mesh, agreed, accepted };
      if (vote && vote.promised > this.highest) this.highest = vote.promised;
      if (vote?.promised !== ballot) continue;
      agreed.push(nodes[at] as Peer);
      if (vote.accepted) accepted.push(vote.accepted);
    }
    return { agreed, accepted };
  }
}
