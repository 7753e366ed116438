import type { Runtime } from '../../core/tasks.ts';
import { aside, type Pointers, type Publication, publish } from './messages.ts';
import type { Neighbourhood, TapestryRpc } from './neighbourhood.ts';
import type { Lease, Pointer, PointerStore } from './pointers.ts';
import type { Hop, Neighbour, NeighbourMap } from './table.ts';

/** Pointers beside the way go to this many of the nearest nodes, and to the next hop's backups. */
const asideNodes = 16;
const followAfterMs = 20;
const retryAfterMs = 1000;

/** Carries pointers to their roots, and after them when the roots change. */
export class Courier {
  private isDue = false;
  private readonly restarted = new Set<string>();

  constructor(
    private readonly runtime: Runtime,
    private readonly rpc: TapestryRpc,
    private readonly map: NeighbourMap,
    private readonly neighbourhood: Neighbourhood,
    private readonly store: PointerStore,
    private readonly asideHops: number,
  ) {}

  /** One hop of publishing or unpublishing. Resolves to whether every pointer got to its root. */
  async deposit(publication: Publication): Promise<boolean> {
    const { pointers, level, hops } = publication;
    if (pointers.leaseMs === 0) this.store.withdraw(pointers);
    const stored = pointers.leaseMs === 0 ? [] : this.store.store(pointers, true);
    if (hops < this.asideHops && !publication.isSpare) this.leaveAside(pointers, level);
    const isCarried = await this.carry(publication, stored);
    return isCarried && (pointers.leaseMs === 0 || stored.length === pointers.keys.length);
  }

  receiveAside(pointers: Pointers): void {
    if (pointers.leaseMs === 0) this.store.withdraw(pointers);
    else this.store.store(pointers, false);
  }

  followSoon(restartedId?: string, delayMs = followAfterMs): void {
    if (restartedId) this.restarted.add(restartedId);
    if (this.isDue) return;
    this.isDue = true;
    this.runtime.tasks.after(delayMs, () => {
      this.isDue = false;
      return this.follow();
    });
  }

  /** Passes on each pointer whose way no longer leads through the node that it was given to. */
  async follow(): Promise<void> {
    const restarted = new Set(this.restarted);
    this.restarted.clear();
    const sent: Promise<unknown>[] = [];
    for (const { living, isLast } of this.store.sweep()) {
      sent.push(this.passOnAstray(living, restarted));
      // It is awaited only after the pauses.
      sent.at(-1)?.catch(() => {});
      if (!isLast) await this.runtime.tasks.sleep(0);
    }
    await Promise.all(sent);
  }

  private async passOnAstray(living: readonly Pointer[], restarted: ReadonlySet<string>): Promise<void> {
    const astray = new Map<Lease, Pointer[]>();
    for (const pointer of living) {
      const { key, lease, passedTo } = pointer;
      if (passedTo === undefined) continue;
      const entry = this.wayOn(key)?.entry;
      const isInPlace = !entry || (entry.some(({ peer }) => peer.id === passedTo) && !restarted.has(passedTo));
      if (!entry) pointer.passedTo = '';
      if (!isInPlace) append(astray, lease, pointer);
    }
    const sent = [...astray].map(([{ expiresAt, ...lease }, stored]) => {
      const leaseMs = Math.max(1, Math.floor(expiresAt - this.runtime.clock.now()));
      const pointers = { ...lease, leaseMs, keys: stored.map(({ key }) => key) };
      return this.carry({ pointers, level: 0, hops: this.asideHops, isSpare: false }, stored);
    });
    await Promise.all(sent);
  }

  private wayOn(key: string): Hop | undefined {
    return this.map.nextHop(key, 0) ?? this.map.hopToHeir(key);
  }

  private async carry(publication: Publication, stored: readonly Pointer[]): Promise<boolean> {
    const { pointers, level, hops, isSpare } = publication;
    const onward = new Map<Neighbour, string[]>();
    const spare = new Map<Neighbour, string[]>();
    const levels = new Map<Neighbour, number>();
    for (const key of pointers.keys) {
      const next = this.map.nextHop(key, level);
      const hop = next ?? (isSpare ? undefined : this.map.hopToHeir(key));
      if (!hop?.entry[0]) continue;
      append(next ? onward : spare, hop.entry[0], key);
      levels.set(hop.entry[0], hop.level);
    }
    for (const pointer of stored) {
      // A spare came from the root's side, so it need only go back there when that changes.
      const hop = isSpare
        ? this.wayOn(pointer.key)
        : (this.map.nextHop(pointer.key, level) ?? this.map.hopToHeir(pointer.key));
      pointer.passedTo = hop?.entry[0]?.peer.id ?? '';
      // The sender had a hole that this node has not, and so took a wrong turn.
      if (hop?.entry !== this.wayOn(pointer.key)?.entry) this.followSoon(undefined, retryAfterMs);
    }

    const send = async (to: Neighbour, keys: string[], toHeir: boolean): Promise<boolean> => {
      const reply = await this.neighbourhood.ask(to.peer, publish, {
        pointers: { ...pointers, keys, distanceMs: pointers.distanceMs + to.roundTripMs },
        level: levels.get(to) as number,
        hops: Math.min(hops + 1, this.asideHops),
        isSpare: isSpare || toHeir,
      });
      if (reply.kind === 'answer') return reply.answer;
      if (reply.kind === 'dead') return this.carry({ ...publication, pointers: { ...pointers, keys } }, []);
      for (const pointer of stored) if (pointer.passedTo === to.peer.id) pointer.passedTo = '';
      this.followSoon(undefined, retryAfterMs);
      return false;
    };
    for (const [to, keys] of spare) this.runtime.tasks.spawn(() => send(to, keys, true));
    return (await Promise.all([...onward].map(([to, keys]) => send(to, keys, false)))).every(Boolean);
  }

  private leaveAside(pointers: Pointers, level: number): void {
    const keysFor = new Map<Neighbour, string[]>();
    // A locate that has come this far is at a node that shares these digits, so only such nodes are of use.
    const nearest = this.map.nearestFrom(level).slice(0, asideNodes);
    for (const key of pointers.keys) {
      const backups = this.map.nextHop(key, level)?.entry.slice(1) ?? [];
      for (const backup of backups) if (!nearest.includes(backup)) append(keysFor, backup, key);
    }
    for (const near of nearest) keysFor.set(near, pointers.keys);
    for (const [{ peer, roundTripMs }, keys] of keysFor) {
      if (peer.id === pointers.holder.id) continue;
      this.rpc.notify(peer, aside, { ...pointers, keys, distanceMs: pointers.distanceMs + roundTripMs });
    }
  }
}

function append<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}
