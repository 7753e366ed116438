import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import type { Contact, Contacts } from './contacts.ts';
import { announce, exchange, type News } from './messages.ts';
import { areSisters, type Profile } from './profile.ts';
import { indexOf } from './store-index.ts';
import type { Tables } from './tables.ts';

export type Links = Pick<Rpc, 'self' | 'call' | 'handle' | 'notify' | 'on' | 'connected'>;

export interface Speaker {
  readonly profile: Profile;
  /** Where the keys lie that it stores. */
  stored(): number[];
}

const namedInNews = 8;
/** The nearest neighbours matter most, so every other exchange is with one of these. */
const closest = 8;
const noIndex = new Uint8Array(0);

/** Keeps a specialist's neighbours and its picture of them up to date. */
export class Gossip {
  private told = new Set<string>();
  private rounds = 0;
  private readonly askedAt = new WeakMap<Contact, number>();

  constructor(
    private readonly runtime: Runtime,
    private readonly rpc: Links,
    private readonly contacts: Contacts,
    private readonly tables: Tables,
    private readonly speaker: Speaker,
  ) {
    rpc.on(announce, (profile) => tables.consider([contacts.hear(profile)]));
    rpc.handle(exchange, (news) => {
      this.take(news);
      return this.newsFor(news.profile);
    });
  }

  /** Tells the nodes that have connected since the last call, or all of them after `fallSilent`. */
  announce(connected: readonly Peer[]): void {
    for (const peer of connected) if (!this.told.has(peer.id)) this.rpc.notify(peer, announce, this.speaker.profile);
    this.told = new Set(connected.map(({ id }) => id));
  }

  /** The node covers everything again, and tells those who heard otherwise. */
  fallSilent(): void {
    if (this.told.size === 0) return;
    this.told.clear();
    this.announce(this.rpc.connected());
    this.told.clear();
  }

  /** Exchanges news with the neighbour that has gone longest without. */
  async refresh(): Promise<void> {
    const { clock } = this.runtime;
    const { neighbourhood } = this.tables;
    const among = this.rounds++ % 2 === 0 ? neighbourhood.slice(0, closest) : neighbourhood;
    const [contact] = among.toSorted((a, b) => (this.askedAt.get(a) ?? 0) - (this.askedAt.get(b) ?? 0));
    if (!contact) return;
    const sentAt = clock.now();
    this.askedAt.set(contact, sentAt);
    const news = await this.rpc.call(contact.profile, exchange, this.newsFor(contact.profile)).catch(unanswered);
    if (!news) return contact.failed(clock.now());
    contact.answered(clock.now() - sentAt);
    this.take(news);
  }

  private newsFor(other: Profile): News {
    const { profile } = this.speaker;
    const referrals = this.tables.ranked(other.peak).slice(0, namedInNews);
    return {
      profile,
      index: areSisters(profile, other) ? indexOf(this.speaker.stored()) : noIndex,
      referrals: referrals.map(({ referral }) => referral),
    };
  }

  private take({ profile, index, referrals }: News): void {
    const sender = this.contacts.hear(profile);
    // Decoded bytes would keep the whole buffer that they came in alive.
    sender.index = index.length > 0 ? new Uint8Array(index) : undefined;
    this.tables.consider([sender, ...this.contacts.hearAll(referrals)]);
  }
}
