import { distance, onArc, type Peer, positionOf } from '../../core/ids.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { Verdict } from '../../peers/verdict.ts';
import type { Caller } from './caller.ts';
import { findSuccessor, type Outcome, type Query } from './messages.ts';
import type { RingTable } from './table.ts';

/** Above one hop for each bit of a position, which only a damaged ring needs. */
const maxHops = 64;
const lost: Outcome = { kind: 'lost' };

type Usable = (node: Peer) => boolean;

/**
 * Recursive lookups. One always ends at the successor itself, which checks against its own predecessor. So the
 * answer is a living node at its present address, even where the lists on the way were stale.
 */
export class Router {
  constructor(
    private readonly runtime: Runtime,
    private readonly table: RingTable,
    private readonly caller: Caller,
    private readonly hopTimeoutMs: number,
  ) {}

  async findSuccessor(query: Query): Promise<Outcome> {
    const { table } = this;
    if (query.position === table.position) return this.found(query);
    // The sender remembers an earlier life of this node.
    if (query.hops > 0 && !table.successor) return { kind: 'declined' };
    if (query.hops >= maxHops) return lost;
    const deadline = this.runtime.clock.now() + query.budgetMs;
    return query.arrived ? this.stepBack(query, deadline) : this.route(query, deadline);
  }

  /** A slow predecessor still owns its keys, so it is waited for until it answers or is known to be dead. */
  private async stepBack(query: Query, deadline: number): Promise<Outcome> {
    for (;;) {
      const { predecessor } = this.table;
      if (!predecessor || predecessor.id === query.without || this.owns(query)) return this.found(query);
      const reply = await this.forward(predecessor, query, true, deadline);
      if (reply.kind === 'unsure') return lost;
      if (reply.kind === 'answer') return reply.answer.kind === 'declined' ? this.found(query) : reply.answer;
    }
  }

  /** A hop that was given up on may only be slow, so its answer is taken if it still comes first. */
  private route(query: Query, deadline: number): Promise<Outcome> {
    const { table } = this;
    const { tasks, clock } = this.runtime;
    const tried = new Set([query.without]);
    const usable: Usable = (node) => !tried.has(node.id) && !table.isDead(node);
    const prompt: Usable = (node) => usable(node) && this.caller.silentMs(node) < this.hopTimeoutMs / 2;
    let waiting = 0;
    let settled = false;
    return new Promise((resolve) => {
      const settle = (outcome: Outcome): void => {
        settled = true;
        resolve(outcome);
      };
      const tryNext = async (): Promise<void> => {
        if (settled) return;
        if (this.owns(query)) return settle(this.found(query));
        const hop = this.nextHop(query.position, prompt) ?? this.nextHop(query.position, usable);
        if (!hop || clock.now() >= deadline || tasks.stopped) {
          if (waiting === 0) settle(lost);
          return;
        }
        tried.add(hop.node.id);
        waiting++;
        const reply = this.forward(hop.node, query, hop.arrived, deadline);
        const stopWatching = this.whenSilent(hop.node, tryNext);
        const result = await reply;
        const replaced = stopWatching();
        waiting--;
        if (result.kind === 'answer' && result.answer.kind !== 'declined') settle(result.answer);
        else if (!replaced || waiting === 0) await tryNext();
      };
      tryNext().catch((error: unknown) => tasks.fail(error));
    });
  }

  private owns({ position, without }: Query): boolean {
    const { table } = this;
    const { predecessor } = table;
    if (predecessor && onArc(position, positionOf(predecessor.id), table.position)) return true;
    const isAbsent = (node: Peer): boolean => node.id === without;
    return table.successors.every(isAbsent) && table.knownNodes().every(isAbsent);
  }

  private nextHop(position: number, usable: Usable): { node: Peer; arrived: boolean } | undefined {
    const { table } = this;
    const target = distance(table.position, position);
    const successor = table.successors.find((node) => table.ahead(node) >= target && usable(node));
    const node = successor ?? this.closestPrecedingNode(position, usable);
    return node && { node, arrived: node === successor };
  }

  private closestPrecedingNode(position: number, usable: Usable): Peer | undefined {
    const { table } = this;
    const target = distance(table.position, position);
    let closest: Peer | undefined;
    let reached = 0;
    for (const node of [...table.fingerNodes(), ...table.successors]) {
      const ahead = table.ahead(node);
      if (ahead <= reached || ahead > target || !usable(node)) continue;
      closest = node;
      reached = ahead;
    }
    return closest;
  }

  private forward(next: Peer, query: Query, arrived: boolean, deadline: number): Promise<Verdict<Outcome>> {
    const budgetMs = Math.max(0, Math.floor(deadline - this.runtime.clock.now()));
    const onward = { ...query, hops: query.hops + 1, arrived, budgetMs, path: query.path?.concat(this.table.self) };
    return this.caller.ask(next, findSuccessor, onward, budgetMs);
  }

  /**
   * A ping tells a silent hop from one that waits on another, so that only the node next to the trouble goes round
   * it. The function that is returned ends the watch, and says whether `react` had run.
   */
  private whenSilent(node: Peer, react: () => Promise<void>): () => boolean {
    const { tasks } = this.runtime;
    let reacted = false;
    let timer = tasks.after(this.hopTimeoutMs / 2, async () => {
      timer = tasks.after(this.hopTimeoutMs / 2, () => {
        reacted = true;
        tasks.spawn(() => this.caller.rollCall(this.table.knownNodes()));
        return react();
      });
      if ((await this.caller.ping(node)).kind === 'answer') timer.cancel();
    });
    return () => {
      timer.cancel();
      return reacted;
    };
  }

  private found({ hops, path }: Query): Outcome {
    return { kind: 'found', member: this.table.self, hops, path: path?.concat(this.table.self) };
  }
}
