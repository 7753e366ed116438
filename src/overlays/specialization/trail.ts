import type { Random } from '../../core/ports.ts';
import type { Contact } from './contacts.ts';
import { remoteness } from './profile.ts';

const leastWidth = 2;
const maxContacts = 64;
const sortedForMs = 500;
/** A node that served the key this lately is taken to store it still. */
const storedForMs = 2000;

/** What a specialist says of a key: that it needs more nodes, has about enough, or could do with fewer. */
export type Crowding = 'crowded' | 'steady' | 'sparse';

/** The temporary table of whoever is after one key. It holds the nodes that referrals have named. */
export class Trail {
  private contacts: Contact[] = [];
  private readonly servedAt = new WeakMap<Contact, number>();
  private sortedAt = Number.NEGATIVE_INFINITY;
  private spread = leastWidth;

  constructor(
    readonly point: number,
    private readonly random: Random,
  ) {}

  /** How many of the best placed nodes share the requests. Keeping it small is what makes them specialists. */
  get width(): number {
    return Math.floor(this.spread);
  }

  /** The few that are worth a place in the lasting tables. */
  get best(): Contact[] {
    return this.contacts.slice(0, leastWidth);
  }

  add(contacts: readonly Contact[]): void {
    for (const contact of contacts) {
      const at = this.contacts.findIndex(({ profile }) => profile.id === contact.profile.id);
      this.contacts[at < 0 ? this.contacts.length : at] = contact;
      if (at < 0) this.sortedAt = Number.NEGATIVE_INFINITY;
    }
  }

  servedBy(contact: Contact, now: number): void {
    this.servedAt.set(contact, now);
  }

  /** It widens fast and narrows slowly, so that it settles. */
  adjust(crowding: Crowding): void {
    if (crowding === 'crowded') this.spread = Math.min(this.contacts.length + 1, this.spread + 0.5);
    else if (crowding === 'sparse') this.spread -= 0.1;
    this.spread = Math.max(leastWidth, this.spread);
  }

  /** The faster of two at random, since all who went for the very fastest would swamp it. */
  choose(now: number, tried: readonly Contact[]): Contact | undefined {
    if (now - this.sortedAt > sortedForMs) this.sort(now);
    const pool: Contact[] = [];
    for (const contact of this.contacts) {
      if (this.mayServe(contact, now) && !tried.includes(contact) && pool.push(contact) >= this.width) break;
    }
    const draw = (): Contact | undefined => pool.splice(Math.floor(this.random.fraction() * pool.length), 1)[0];
    const [one, other] = [draw(), draw()];
    return one && other && other.expectedMs(now) < one.expectedMs(now) ? other : one;
  }

  /** A swamped node serves only what it stores, and its refusal waits in the same queue as its answers. */
  private mayServe(contact: Contact, now: number): boolean {
    if (contact.isShunned(now)) return false;
    return !contact.isSwamped(now) || now - (this.servedAt.get(contact) ?? Number.NEGATIVE_INFINITY) < storedForMs;
  }

  private sort(now: number): void {
    const { point } = this;
    this.contacts.sort((a, b) => remoteness(a.profile, point) - remoteness(b.profile, point));
    this.contacts = this.contacts.slice(0, maxContacts);
    this.sortedAt = now;
  }
}
