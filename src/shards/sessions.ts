import { array, type Codec, float64, struct, uint } from '../core/codec.ts';
import type { Outcome } from './machine.ts';

/** Names one write of one client, the same in every attempt. */
export interface Ticket {
  readonly session: number;
  readonly sequence: number;
  /** The client will never again send a sequence below this one. */
  readonly floor: number;
  /** When the write was first sent, by the client's idea of the shard's time. */
  readonly stamp: number;
}

/** For a write that needs no deduplication. */
export const noTicket: Ticket = { session: 0, sequence: 0, floor: 0, stamp: 0 };

interface Result extends Outcome {
  readonly sequence: number;
}

interface Session {
  readonly id: number;
  floor: number;
  highestStamp: number;
  usedAt: number;
  /** By rising sequence. */
  readonly results: Result[];
}

export interface StoredSessions {
  readonly horizon: number;
  readonly sessions: Session[];
}

const results = array(struct<Result>({ sequence: uint, code: uint, value: float64 }));
export const storedSessions: Codec<StoredSessions> = struct<StoredSessions>({
  horizon: uint,
  sessions: array(struct<Session>({ id: uint, floor: uint, highestStamp: uint, usedAt: uint, results })),
});

const maxSessions = 4096;
/** Of all sessions together. One slow write keeps its caller's later results, and all must fit in one message. */
const maxResults = 2 ** 17;

/** Where a sequence is among the results, or would be. */
function indexOf(results: readonly Result[], sequence: number): number {
  let low = 0;
  for (let high = results.length; low < high; ) {
    const middle = (low + high) >> 1;
    if ((results[middle] as Result).sequence < sequence) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The replicated memory that makes a retry safe. Its safety rests on no clock; only forgetting does. */
export class Sessions {
  /** The highest stamp of any write that has been forgotten. One at or below it may be a repeat. */
  horizon: number;
  /** How many retries this copy has answered from memory. It is not replicated. */
  repeats = 0;
  private readonly byId: Map<number, Session>;
  private results = 0;

  constructor(stored: StoredSessions) {
    this.horizon = stored.horizon;
    this.byId = new Map(stored.sessions.map((one) => [one.id, { ...one, results: [...one.results] }]));
    this.recount();
  }

  get stored(): StoredSessions {
    return { horizon: this.horizon, sessions: [...this.byId.values()] };
  }

  /** Runs the write unless it has run before. Nothing if that can no longer be told. */
  once(ticket: Ticket, time: number, write: () => Outcome): Outcome | undefined {
    const { sequence } = ticket;
    const session = this.byId.get(ticket.session) ?? this.open(ticket.session);
    const { results } = session;
    session.usedAt = time;
    session.floor = Math.max(session.floor, ticket.floor);
    const ended = indexOf(results, session.floor);
    // Dropping any moves all the others, so it waits until it drops half.
    if (ended > 0 && 2 * ended >= results.length) this.results -= results.splice(0, ended).length;

    const at = indexOf(results, sequence);
    if (results[at]?.sequence === sequence) {
      this.repeats++;
      return results[at];
    }
    if (sequence < session.floor || ticket.stamp <= this.horizon) return undefined;

    const outcome = write();
    const result = { sequence, code: outcome.code, value: outcome.value };
    if (at === results.length) results.push(result);
    else results.splice(at, 0, result);
    session.highestStamp = Math.max(session.highestStamp, ticket.stamp);
    if (++this.results > maxResults) this.forgetOldest();
    return result;
  }

  /** Remembers all that another shard did too. */
  merge(other: StoredSessions): void {
    this.horizon = Math.max(this.horizon, other.horizon);
    for (const theirs of other.sessions) {
      const ours = this.byId.get(theirs.id) ?? { ...theirs, results: [] };
      const floor = Math.max(ours.floor, theirs.floor);
      // Without this, results would pile up along a chain of retirements until they fit in no message.
      const open = [...ours.results, ...theirs.results].filter(({ sequence }) => sequence >= floor);
      const results = new Map(open.map((result) => [result.sequence, result]));
      this.byId.set(theirs.id, {
        id: theirs.id,
        floor,
        highestStamp: Math.max(ours.highestStamp, theirs.highestStamp),
        usedAt: Math.max(ours.usedAt, theirs.usedAt),
        results: [...results.values()].sort((a, b) => a.sequence - b.sequence),
      });
    }
    this.recount();
    if (this.results > maxResults) this.forgetOldest();
  }

  forgetUnusedSince(time: number): void {
    for (const session of this.byId.values()) if (session.usedAt < time) this.forget(session);
  }

  private open(id: number): Session {
    if (this.byId.size >= maxSessions) this.forgetOldest();
    const session: Session = { id, floor: 0, highestStamp: 0, usedAt: 0, results: [] };
    this.byId.set(id, session);
    return session;
  }

  private recount(): void {
    this.results = [...this.byId.values()].reduce((sum, { results }) => sum + results.length, 0);
  }

  private forgetOldest(): void {
    for (const session of [...this.byId.values()].sort((a, b) => a.usedAt - b.usedAt)) {
      if (this.byId.size <= maxSessions / 2 && this.results <= maxResults / 2) return;
      this.forget(session);
    }
  }

  private forget(session: Session): void {
    this.results -= session.results.length;
    this.horizon = Math.max(this.horizon, session.highestStamp);
    this.byId.delete(session.id);
  }
}
