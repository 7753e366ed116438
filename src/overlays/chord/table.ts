import { distance, type Peer, positionOf, ringSize } from '../../core/ids.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { View } from './messages.ts';

/** By then the lists that it was copied from have dropped it too, or it is back. */
const avoidDeadForMs = 10_000;

export interface Finger {
  /** Undefined if the interval is empty. */
  readonly node: Peer | undefined;
  /** By id, so that a repair times only the candidates that are new. */
  readonly roundTripsMs: ReadonlyMap<string, number>;
}

/** What one node knows of the ring. It sends nothing. */
export class RingTable {
  readonly position: number;
  /** `fingers.get(i)` lies between 2^i and 2^(i+1) ahead. */
  readonly fingers = new Map<number, Finger>();
  private current: View;
  private readonly deadUntil = new Map<string, number>();

  constructor(
    private readonly runtime: Runtime,
    readonly self: Peer,
    readonly capacity: number,
    private readonly onChange: (before: View) => void,
  ) {
    this.position = positionOf(self.id);
    // A random start keeps a restarted node from repeating a version.
    const version = Math.floor(runtime.random.fraction() * 2 ** 31);
    this.current = { version, predecessor: undefined, successors: [] };
  }

  /** Replaced at each change, and never altered. */
  get view(): View {
    return this.current;
  }

  get predecessor(): Peer | undefined {
    return this.current.predecessor;
  }

  get successors(): readonly Peer[] {
    return this.current.successors;
  }

  get successor(): Peer | undefined {
    return this.current.successors[0];
  }

  /** The fraction of the ring that the successor list spans: 1 if it reaches round to the predecessor. */
  get coverage(): number {
    const last = this.successors.at(-1);
    return !last || last.id === this.predecessor?.id ? 1 : this.ahead(last) / ringSize;
  }

  /** How far clockwise a node lies. This node itself is a whole turn away. */
  ahead(node: Peer): number {
    return distance(this.position, positionOf(node.id)) || ringSize;
  }

  precedesSuccessor(node: Peer): boolean {
    return this.ahead(node) < (this.successor ? this.ahead(this.successor) : ringSize);
  }

  followsPredecessor(node: Peer): boolean {
    return this.ahead(node) < ringSize && (!this.predecessor || this.ahead(node) > this.ahead(this.predecessor));
  }

  fingerNodes(): Peer[] {
    return [...this.fingers.values()].flatMap(({ node }) => node ?? []);
  }

  knownNodes(): Peer[] {
    return [...this.successors, ...this.fingerNodes(), ...(this.predecessor ? [this.predecessor] : [])];
  }

  setPredecessor(node: Peer): void {
    this.update(node, this.current.successors);
  }

  /** Takes a successor with its list, up to where that comes round to this node. */
  setSuccessors(successor: Peer, itsList: readonly Peer[]): void {
    const list: Peer[] = [];
    let reached = 0;
    for (const node of [successor, ...itsList]) {
      const ahead = this.ahead(node);
      if (ahead <= reached || ahead === ringSize || list.length === this.capacity) {
        return this.update(this.predecessor, list);
      }
      reached = ahead;
      list.push(node);
    }
    // A successor that has just started knows little, and must not cost this node the rest of its list.
    const beyond = this.successors.filter((node) => this.ahead(node) > reached);
    this.update(this.predecessor, [...list, ...beyond].slice(0, this.capacity));
  }

  /**
   * A dead node further down the list stays there and is only avoided. Dropping it is for its own predecessor,
   * since others copy this list and may well reach it.
   */
  evict(id: string): void {
    const now = this.runtime.clock.now();
    for (const [other, until] of this.deadUntil) if (until <= now) this.deadUntil.delete(other);
    this.deadUntil.set(id, now + avoidDeadForMs);
    for (const [index, { node }] of this.fingers) if (node?.id === id) this.fingers.delete(index);
    const firstAlive = this.successors.findIndex((node) => !this.isDead(node));
    const predecessor = this.predecessor?.id === id ? undefined : this.predecessor;
    this.update(predecessor, firstAlive < 0 ? [] : this.successors.slice(firstAlive));
  }

  isDead(node: Peer): boolean {
    const until = this.deadUntil.get(node.id);
    return until !== undefined && this.runtime.clock.now() < until;
  }

  heardFrom(node: Peer): void {
    this.deadUntil.delete(node.id);
  }

  private update(predecessor: Peer | undefined, successors: Peer[]): void {
    const before = this.current;
    const sameList =
      successors.length === before.successors.length && successors.every((node, i) => same(node, before.successors[i]));
    if (sameList && same(predecessor, before.predecessor)) return;
    this.current = { version: before.version + 1, predecessor, successors: sameList ? before.successors : successors };
    this.onChange(before);
  }
}

function same(a: Peer | undefined, b: Peer | undefined): boolean {
  return a?.id === b?.id && a?.address === b?.address;
}

/** Leaves out whatever else an identity carries. */
export function peerOf({ id, address }: Peer): Peer {
  return { id, address };
}
