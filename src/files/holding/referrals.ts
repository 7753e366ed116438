import QuickLRU from 'quick-lru';
import type { Peer } from '../../core/ids.ts';
import type { Clock } from '../../core/ports.ts';
import type { ChunkRequest } from '../messages.ts';
import type { FileHolder } from '../types.ts';

/** In a crowd each holder sends a chunk this often and refers the rest, so every chunk spreads down a tree. */
const fanOut = 2;
const crowdMs = 10_000;

/** Remembers who was just sent which chunk, and will keep it. */
export class Referrals {
  private readonly sent = new QuickLRU<string, { holder: FileHolder; at: number }[]>({ maxSize: 4096 });

  constructor(
    private readonly clock: Clock,
    private readonly zone: string | undefined,
  ) {}

  /** The nodes to ask instead. If there are none, the chunk counts as sent. */
  refer({ id, index, zone, purpose, manner }: ChunkRequest, asker: Peer): FileHolder[] {
    const now = this.clock.now();
    // Pinning is kept apart, or the first readers of every new file would be sent away from their nearest holder.
    const key = `${id} ${index} ${purpose === 'pin'}`;
    const recent = (this.sent.get(key) ?? []).filter(({ holder, at }) => now - at < crowdMs && holder.id !== asker.id);
    const holders = recent.map(({ holder }) => holder);
    const inZone = holders.filter((holder) => holder.zone === zone);
    // A chunk crosses into a zone once, and nobody is sent out of a zone that has it.
    const isSameZone = zone === this.zone;
    const leads =
      inZone.length >= (isSameZone ? fanOut : 1) ? inZone : isSameZone || holders.length < fanOut ? [] : holders;
    if (manner === 'ask' && leads.length > 0) return leads;
    if (purpose === 'pass') return [];
    this.sent.set(key, [
      ...recent.slice(-2 * fanOut),
      { holder: { id: asker.id, address: asker.address, zone }, at: now },
    ]);
    return [];
  }
}
