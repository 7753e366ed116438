import { invariant } from '../../core/errors.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import { loanMs, recallMethod, usableShare } from '../../shards/lending/protocol.ts';
import type { Found, Lent } from './protocol.ts';

/** It stays the same object for as long as it is renewed. */
export interface Copy {
  readonly key: string;
  readonly record: Found;
  /** Both clocks must agree, since the monotonic one stops while a machine is suspended. */
  until: number;
  untilWall: number;
  /** Reads that it has answered. */
  hits: number;
  /** What a small record was last decoded to, and by what, if readers cannot change that. */
  decoded: { readonly by: unknown; readonly answer: Promise<unknown> } | undefined;
  /** Takes it off a reader's own list. */
  unlist: (() => void) | undefined;
}

interface Request {
  isRecalled: boolean;
  ended: Promise<void> | undefined;
}

const maxBytes = 32 * 2 ** 20;
/** What the map and the objects take for each copy. */
const overheadBytes = 600;
/** A copy in steady use is renewed this long before it ends, so that its readers never wait. */
const renewAheadMs = 200;
const steadyHits = 16;

const ignore = (): void => {};
/** Up to this size, a copy is also kept as a string, which may take twice the bytes. */
const smallBytes = 512;

function sizeOf(key: string, record: Found): number {
  const bytes = record?.length ?? 0;
  return overheadBytes + key.length + (bytes <= smallBytes ? 3 * bytes : bytes);
}

export function answerFrom<R>(copy: Copy, finish: (record: Found) => R): Promise<R> {
  if (copy.decoded?.by === finish) return copy.decoded.answer as Promise<R>;
  const result = finish(copy.record);
  const answer = Promise.resolve(result);
  if (typeof result !== 'object' && (copy.record?.length ?? 0) <= smallBytes) copy.decoded = { by: finish, answer };
  return answer;
}

/** The copies that this process holds on loan, for its own reads and for those that it serves as a specialist. */
export class Borrowed {
  /** Reads that were answered from a copy. */
  hits = 0;
  private readonly copies = new Map<string, Copy>();
  /** At most one for a key. A recall may overtake the answer, and must kill it all the same. */
  private readonly asking = new Map<string, Request>();
  private bytes = 0;
  private isSweeping = false;

  constructor(
    private readonly runtime: Runtime,
    rpc: Pick<Rpc, 'handle'>,
  ) {
    rpc.handle(recallMethod, (keys) => {
      for (const key of keys) {
        this.drop(key);
        const request = this.asking.get(key);
        if (request) request.isRecalled = true;
      }
      return undefined;
    });
  }

  get size(): number {
    return this.copies.size;
  }

  /** It may have run out: only `use` says whether it may answer a read. */
  peek(key: string): Copy | undefined {
    return this.copies.get(key);
  }

  /** Whether the copy may answer a read that has already begun. */
  use(copy: Copy, now: number): boolean {
    if (now >= copy.until || this.runtime.clock.wall() >= copy.untilWall) return false;
    copy.hits++;
    this.hits++;
    return true;
  }

  isDue(copy: Copy, now: number): boolean {
    return copy.hits >= steadyHits && copy.until - now < renewAheadMs && !this.asking.has(copy.key);
  }

  /** Keeps the key's copy, if there is one, in a reader's own list for as long as it lasts. */
  list(key: string, list: Map<string, Copy>, name: string): void {
    const copy = this.copies.get(key);
    if (!copy || list.get(name) === copy) return;
    copy.unlist?.();
    copy.unlist = () => list.delete(name);
    list.set(name, copy);
  }

  /** The end of the request for the key that is under way. It never rejects: a failure may be one caller's own abort. */
  pending(key: string): Promise<void> | undefined {
    return this.asking.get(key)?.ended;
  }

  /** `ask` sends the request. Only while no other for the key is under way. */
  borrow(key: string, ask: () => Promise<Lent>): Promise<Lent> {
    invariant(!this.asking.has(key), 'a recall finds the one request that it must kill');
    const request: Request = { isRecalled: false, ended: undefined };
    this.asking.set(key, request);
    const lent = this.obtain(key, request, ask);
    request.ended = lent.then(ignore, ignore);
    return lent;
  }

  drop(key: string): void {
    const copy = this.copies.get(key);
    if (!copy) return;
    copy.unlist?.();
    this.bytes -= sizeOf(key, copy.record);
    this.copies.delete(key);
  }

  private async obtain(key: string, request: Request, ask: () => Promise<Lent>): Promise<Lent> {
    const { clock } = this.runtime;
    const askedAt = clock.now();
    const askedAtWall = clock.wall();
    try {
      const lent = await ask();
      const usableMs = request.isRecalled ? 0 : lent.lentMs * usableShare;
      if (usableMs > 0) this.keep(key, lent.record, askedAt + usableMs, askedAtWall + usableMs);
      return lent;
    } finally {
      this.asking.delete(key);
      // A refusal is not asked for again at every read of what is left of the copy.
      const copy = this.copies.get(key);
      if (copy) copy.hits = 0;
    }
  }

  private keep(key: string, found: Found, until: number, untilWall: number): void {
    const before = this.copies.get(key);
    const isSame = found && before?.record ? Buffer.compare(before.record, found) === 0 : found === before?.record;
    if (before && isSame) return void Object.assign(before, { until, untilWall });
    this.drop(key);
    if (this.bytes + sizeOf(key, found) > maxBytes) return;
    // Decoded bytes would keep the whole buffer that they came in alive.
    const record = found && Buffer.allocUnsafeSlow(found.length);
    record?.set(found as Uint8Array);
    this.copies.set(key, { key, record, until, untilWall, hits: 0, decoded: undefined, unlist: undefined });
    this.bytes += sizeOf(key, record);
    if (!this.isSweeping) this.sweepLater();
  }

  /** A copy that has just run out stays for a moment, as the sign that its key is worth borrowing again. */
  private sweepLater(): void {
    const { clock, tasks } = this.runtime;
    this.isSweeping = true;
    tasks.after(loanMs, () => {
      const longAgo = clock.now() - loanMs;
      for (const [key, { until }] of this.copies) if (until < longAgo) this.drop(key);
      this.isSweeping = false;
      if (this.copies.size > 0) this.sweepLater();
    });
  }
}
