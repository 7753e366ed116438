import QuickLRU from 'quick-lru';
import type { Clock } from '../../core/ports.ts';
import { loads, type Profile, type Referral } from './profile.ts';

/** News of a load fades, or a node that was once busy would never be tried again. */
const loadFadesMs = 3000;
const shunnedMs = 3000;
const untriedMs = 1;
const maxContacts = 1024;

/** Another node: what it last announced, and how fast it has been. None of this feeds the failure detector. */
export class Contact {
  /** 0 until it, or somebody who told of it, has been timed. */
  estimateMs = 0;
  inFlight = 0;
  /** Of its store, if it is a sister. */
  index: Uint8Array | undefined;
  private shunnedUntil = Number.NEGATIVE_INFINITY;

  constructor(
    public profile: Profile,
    public heardAt: number,
  ) {}

  get referral(): Referral {
    return { profile: this.profile, estimateMs: this.estimateMs };
  }

  isShunned(now: number): boolean {
    return now < this.shunnedUntil;
  }

  isSwamped(now: number): boolean {
    return this.profile.load >= loads.extreme && now - this.heardAt < loadFadesMs;
  }

  load(now: number): number {
    return this.profile.load * Math.max(0, 1 - (now - this.heardAt) / loadFadesMs);
  }

  /** How long a request that is sent now should take. */
  expectedMs(now: number): number {
    return ((this.estimateMs || untriedMs) * (1 + this.inFlight)) / Math.max(0.05, 1 - this.load(now));
  }

  answered(tookMs: number): void {
    this.estimateMs += (tookMs - this.estimateMs) * (this.estimateMs === 0 ? 1 : 0.3);
  }

  failed(now: number): void {
    this.shunnedUntil = now + shunnedMs;
  }
}

/** One record for each node, which all the tables of a process share. */
export class Contacts {
  private readonly byId = new QuickLRU<string, Contact>({ maxSize: maxContacts });

  constructor(private readonly clock: Clock) {}

  find(id: string): Contact | undefined {
    return this.byId.get(id);
  }

  hear(profile: Profile, estimateMs = 0): Contact {
    let contact = this.byId.get(profile.id);
    if (!contact) {
      contact = new Contact(profile, this.clock.now());
      this.byId.set(profile.id, contact);
    } else if (profile.stamp > contact.profile.stamp) {
      contact.profile = profile;
      contact.heardAt = this.clock.now();
    }
    contact.estimateMs ||= estimateMs;
    return contact;
  }

  hearAll(referrals: readonly Referral[]): Contact[] {
    return referrals.map(({ profile, estimateMs }) => this.hear(profile, estimateMs));
  }
}
