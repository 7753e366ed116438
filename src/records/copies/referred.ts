import { abortable } from '../../core/abort.ts';
import type { Deadline } from '../../core/deadline.ts';
import { hasCode, unanswered } from '../../core/errors.ts';
import { quickHash } from '../../core/ids.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { Contact, Contacts } from '../../overlays/specialization/contacts.ts';
import { Trail } from '../../overlays/specialization/trail.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import { keyOf } from '../../shards/disk/volume.ts';
import { copyMethod, type Found, type HotKey, pointOfKey, referNotice } from './protocol.ts';

export interface Lead {
  readonly key: HotKey;
  readonly trail: Trail;
  until: number;
}

/** A reader goes back to the leader once no specialist has had the key ready for this long. */
const leadMs = 10_000;
const maxLeads = 4096;
/** Rejections must not multiply the load that causes them. */
const maxAttempts = 2;

/** How long a read waits for a copy, leaving it time to ask the leader. */
export const patienceOf = ({ timeoutMs }: Deadline): number => Math.min(500, timeoutMs / 2);

/** A node whose queue is full is busy, and not to be shunned as gone. */
const failure = (error: unknown): 'full' | undefined => (hasCode(error, 'OVERLOADED') ? 'full' : unanswered(error));

/** A reader's side of the keys for which a busy leader has named specialists. */
export class Referred {
  /** Reads that a specialist answered. */
  served = 0;
  private readonly leads = new Map<string, Lead>();
  private places = new Set<number>();

  constructor(
    private readonly runtime: Runtime,
    private readonly rpc: Pick<Rpc, 'call' | 'on'>,
    private readonly contacts: Contacts,
    /** Takes the best of a table that is being thrown away. */
    private readonly promote: (best: Contact[]) => void = () => {},
  ) {
    rpc.on(referNotice, ({ referrals, ...hot }) => {
      const key = keyOf(hot.table, hot.place);
      const lead = this.leads.get(key) ?? { key: hot, trail: new Trail(pointOfKey(hot), runtime.random), until: 0 };
      lead.until = runtime.clock.now() + leadMs;
      lead.trail.add(contacts.hearAll(referrals));
      if (this.leads.size === 0) this.sweepLater();
      if (this.leads.size >= maxLeads) return;
      this.leads.set(key, lead);
      this.places.add(quickHash(hot.place));
    });
  }

  /** Far quicker than making a key for `find`. */
  mayHave(place: string): boolean {
    return this.leads.size > 0 && this.places.has(quickHash(place));
  }

  find(key: string, now: number): Lead | undefined {
    const lead = this.leads.get(key);
    return lead && now < lead.until ? lead : undefined;
  }

  /** Nothing if the leader must be asked after all. */
  async read(lead: Lead, deadline: Deadline): Promise<{ record: Found } | undefined> {
    const { clock } = this.runtime;
    const { trail } = lead;
    for (const tried: Contact[] = []; tried.length < maxAttempts; ) {
      const sentAt = clock.now();
      const contact = trail.choose(sentAt, tried);
      if (!contact) break;
      tried.push(contact);
      contact.inFlight++;
      const request = { ...lead.key, width: trail.width };
      const call = this.rpc.call(contact.profile, copyMethod, request, patienceOf(deadline));
      const answer = await abortable(call.catch(failure), deadline.signal).finally(() => contact.inFlight--);
      const now = clock.now();
      if (!answer) return void contact.failed(now);
      if (answer === 'full') {
        trail.adjust('crowded');
        continue;
      }
      const { served, profile, referrals, crowding } = answer;
      this.contacts.hear(profile);
      trail.add(this.contacts.hearAll(referrals));
      trail.adjust(crowding);
      if (served.kind === 'busy') continue;
      if (served.kind === 'unlent') break;
      if (served.kind === 'copy') {
        contact.answered(now - sentAt);
        lead.until = now + leadMs;
      }
      trail.servedBy(contact, now);
      this.served++;
      return served;
    }
    return undefined;
  }

  private sweepLater(): void {
    const { clock, tasks } = this.runtime;
    tasks.after(leadMs, () => {
      for (const [key, { trail, until }] of this.leads) {
        if (clock.now() < until) continue;
        this.leads.delete(key);
        this.promote(trail.best);
      }
      this.places = new Set([...this.leads.values()].map(({ key }) => quickHash(key.place)));
      if (this.leads.size > 0) this.sweepLater();
    });
  }
}
