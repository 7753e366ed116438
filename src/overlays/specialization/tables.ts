import type { Contact } from './contacts.ts';
import { apart, remoteness } from './profile.ts';

export const neighbourhoodSize = 64;
export const farSectors = 16;
const rankedPoints = 256;

/** A node's lasting tables: many nodes around its own peak, and one for each sector of the rest. */
export class Tables {
  /** Nearest first. */
  neighbourhood: Contact[] = [];
  far: Contact[] = [];
  private readonly newcomers = new Map<string, Contact>();
  private readonly rankings = new Map<number, Contact[]>();

  constructor(private readonly self: string) {}

  get all(): Contact[] {
    return [...this.neighbourhood, ...this.far];
  }

  /** They are looked at in the next `arrange`. */
  consider(contacts: readonly Contact[]): void {
    for (const contact of contacts) {
      const { id, address } = contact.profile;
      if (address && id !== this.self && this.newcomers.size < 4 * neighbourhoodSize) this.newcomers.set(id, contact);
    }
  }

  /** Sorts everybody into the two tables again, since peaks move, and lets go of nodes that do not answer. */
  arrange(peak: number, now: number): void {
    const known = new Map([...this.all.map((contact) => [contact.profile.id, contact] as const), ...this.newcomers]);
    const sorted = [...known.values()]
      .filter((contact) => !contact.isShunned(now))
      .sort((a, b) => apart(peak, a.profile.peak) - apart(peak, b.profile.peak));
    const bySector = new Map<number, Contact>();
    for (const contact of sorted.slice(neighbourhoodSize)) {
      const sector = Math.floor(contact.profile.peak * farSectors);
      if (contact.heardAt >= (bySector.get(sector)?.heardAt ?? contact.heardAt)) bySector.set(sector, contact);
    }
    this.neighbourhood = sorted.slice(0, neighbourhoodSize);
    this.far = [...bySector.values()];
    this.newcomers.clear();
    this.rankings.clear();
  }

  /** Those with most claim to the key first. */
  ranked(point: number): Contact[] {
    let ranking = this.rankings.get(point);
    if (!ranking) {
      ranking = this.all.sort((a, b) => remoteness(a.profile, point) - remoteness(b.profile, point));
      if (this.rankings.size < rankedPoints) this.rankings.set(point, ranking);
    }
    return ranking;
  }
}
