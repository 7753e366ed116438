import QuickLRU from 'quick-lru';
import type { Peer } from '../../core/ids.ts';
import type { Timer } from '../../core/ports.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { Neighbourhood } from './neighbourhood.ts';
import type { Neighbour, NeighbourMap } from './table.ts';

const promptMs = 1000;
/** A node that proved too far away is timed again after this many refresh periods. */
const retimeAfterPeriods = 30;
const timedPerRound = 4;
/** A greeting keeps a link open for a minute, so at rest only every so many rounds look beyond the primaries. */
const roundsPerSurvey = 6;

/**
 * Keeps the map right after the join. Each round greets the first of each entry, which finds the dead, times the living,
 * and has each name the nodes that would fill this one's holes. So two maps that disagree about a hole, after any mix of
 * crashes and partitions, do not disagree for long.
 */
export class Refresher {
  private pauseMs = promptMs;
  private dueAt = Number.POSITIVE_INFINITY;
  private timer: Timer | undefined;
  private contacts: (() => readonly Peer[]) | undefined;
  private rounds = 0;
  private pinned: string[] = [];
  private readonly greeting = new Set<string>();
  private readonly timedAt = new QuickLRU<string, number>({ maxSize: 512 });

  constructor(
    private readonly runtime: Runtime,
    private readonly map: NeighbourMap,
    private readonly neighbourhood: Neighbourhood,
    private readonly refreshMs: number,
  ) {}

  start(contacts: () => readonly Peer[]): void {
    this.contacts = contacts;
    this.hurry();
  }

  stop(): void {
    this.contacts = undefined;
  }

  /** Changes come in bursts, so the rounds after one follow closely and then slow down again. */
  hurry(): void {
    this.pauseMs = promptMs;
    this.schedule();
  }

  /** Greets those of the nodes that would fill a hole or be a backup. */
  consider(peers: readonly Peer[]): void {
    for (const peer of peers) if (this.isNews(peer) && this.map.hasRoomFor(peer.id)) this.greet(peer, 'holes');
  }

  /** Backups may have gone with a neighbour that is lost or suspect, so its whole entry is asked at once. */
  checkEntryOf(id: string): void {
    for (const { peer } of this.map.entryFor(id)) this.greet(peer, 'holes');
  }

  private schedule(): void {
    const { clock, random, tasks } = this.runtime;
    const delayMs = this.pauseMs * (0.8 + 0.2 * random.fraction());
    if (!this.contacts || clock.now() + delayMs >= this.dueAt) return;
    this.dueAt = clock.now() + delayMs;
    this.timer?.cancel();
    this.timer = tasks.after(delayMs, () => this.refresh());
  }

  private refresh(): void {
    const { random } = this.runtime;
    this.dueAt = Number.POSITIVE_INFINITY;
    this.pauseMs = Math.min(3 * this.pauseMs, this.refreshMs);
    this.schedule();
    const neighbours = this.map.nearestFrom(0);
    if (this.pauseMs < this.refreshMs || ++this.rounds % roundsPerSurvey === 0) this.survey(neighbours);
    for (const { peer } of this.map.primaries()) this.greet(peer, 'holes');
    if (this.pauseMs === this.refreshMs) {
      // A joiner whose last word was lost would stay pinned for ever.
      for (const id of this.pinned) this.neighbourhood.unpin(id);
      this.pinned = neighbours.flatMap(({ peer, isPinned }) => (isPinned ? peer.id : []));
    }
    for (const peer of this.neighbourhood.recentlyLost()) this.greet(peer, 'holes');
    const contacts = this.contacts?.() ?? [];
    this.consider(contacts);
    // The other side of a healed partition may fill no hole with its own id, and still know nodes that do.
    const contact = contacts[Math.floor(random.fraction() * contacts.length)];
    if (contact && this.isNews(contact)) this.greet(contact, 'holes');
  }

  /** Looks for nearer nodes, and at the backup that has gone unasked for longest. */
  private survey(nearestFirst: readonly Neighbour[]): void {
    // Any neighbour may know a missing backup, but the near ones know the near nodes.
    const guide = nearestFirst[Math.floor(this.runtime.random.fraction() ** 3 * nearestFirst.length)];
    if (guide) this.greet(guide.peer, 'map');
    const timedAt = ({ peer }: Neighbour): number => this.timedAt.peek(peer.id) ?? 0;
    const [stalest] = nearestFirst.toSorted((a, b) => timedAt(a) - timedAt(b));
    if (stalest) this.greet(stalest.peer, 'holes');
  }

  private greet(peer: Peer, wanted: 'holes' | 'map'): void {
    const { clock, tasks } = this.runtime;
    if (!this.contacts || this.greeting.has(peer.id)) return;
    this.greeting.add(peer.id);
    tasks.spawn(async () => {
      const named = (await this.neighbourhood.greet(peer, wanted)) ?? [];
      this.greeting.delete(peer.id);
      this.timedAt.set(peer.id, clock.now());
      this.consider(named);
      if (wanted === 'holes') return;
      const staleAt = clock.now() - retimeAfterPeriods * this.refreshMs;
      const untimed = named.filter(
        (one) => this.isNews(one) && this.map.mayPrefer(one) && (this.timedAt.peek(one.id) ?? staleAt) <= staleAt,
      );
      for (const one of untimed.slice(0, timedPerRound)) this.greet(one, 'holes');
    });
  }

  private isNews({ id }: Peer): boolean {
    return id !== this.map.self.id && !this.map.get(id) && !this.neighbourhood.hasJustFailed(id);
  }
}
