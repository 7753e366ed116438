import { WeftnetError } from '../core/errors.ts';

/** Gets the outcome of one request, exactly once, and possibly before `request` returns. */
export interface Waiter<Answer> {
  /** On the monotonic clock. */
  readonly deadline: number;
  /** An earlier one, for as long as the request still waits for a link. */
  readonly linkDeadline?: number;
  resolve(answer: Answer): void;
  reject(error: WeftnetError): void;
}

export const tooMuchWaiting = (address: string): WeftnetError =>
  new WeftnetError('OVERLOADED', `Too much is waiting for ${address}. Send less at once.`);

const fewSlots = 4;
/** Numbers wrap here, so that they stay unboxed. */
const numberMask = 2 ** 30 - 1;

/**
 * Requests that await something, by number. A number's low bits are its slot: a `Map` that is filled and emptied this
 * fast rebuilds its table all the time, and each dead table keeps its requests from being collected young.
 */
export class Pending<
  T extends { readonly waiter: Waiter<never>; readonly allowance?: { pending: number } | undefined },
> {
  size = 0;
  private slots: (T | undefined)[] = new Array(fewSlots).fill(undefined);
  private numbers: number[] = new Array(fewSlots).fill(0);
  private last = 0;

  add(entry: T): number {
    if (2 * this.size >= this.slots.length) this.resize(2 * this.slots.length);
    const mask = this.slots.length - 1;
    do this.last = (this.last + 1) & numberMask;
    while (this.slots[this.last & mask]);
    this.slots[this.last & mask] = entry;
    this.numbers[this.last & mask] = this.last;
    this.size++;
    if (entry.allowance) entry.allowance.pending++;
    return this.last;
  }

  peek(number: number): T | undefined {
    const slot = number & (this.slots.length - 1);
    return this.numbers[slot] === number ? this.slots[slot] : undefined;
  }

  take(number: number): T | undefined {
    const entry = this.peek(number);
    if (!entry) return undefined;
    this.slots[number & (this.slots.length - 1)] = undefined;
    this.size--;
    if (entry.allowance) entry.allowance.pending--;
    return entry;
  }

  /** In the order in which they came. */
  takeAll(except?: ReadonlySet<number>): T[] {
    return this.numbersOf((_, number) => !except?.has(number)).map((number) => this.take(number) as T);
  }

  expire(now: number, code: 'UNAVAILABLE' | 'OUTCOME_UNKNOWN', address: string): void {
    if (this.size === 0) return void (this.slots.length > 256 && this.resize(fewSlots));
    const isLate = ({ waiter: { deadline, linkDeadline = deadline } }: T): boolean =>
      deadline <= now || (code === 'UNAVAILABLE' && linkDeadline <= now);
    let error: WeftnetError | undefined;
    for (const number of this.numbersOf(isLate)) {
      error ??= new WeftnetError(code, `${address} did not answer in time.`);
      this.take(number)?.waiter.reject(error);
    }
  }

  private numbersOf(isWanted: (entry: T, number: number) => boolean): number[] {
    const wanted = this.numbers.filter((number, slot) => this.slots[slot] && isWanted(this.slots[slot], number));
    return wanted.sort((a, b) => a - b);
  }

  /** Numbers that differed in their low bits still do when there are more of those. */
  private resize(length: number): void {
    const { slots, numbers } = this;
    this.slots = new Array(length).fill(undefined);
    this.numbers = new Array(length).fill(0);
    numbers.forEach((number, slot) => {
      if (!slots[slot]) return;
      this.slots[number & (length - 1)] = slots[slot];
      this.numbers[number & (length - 1)] = number;
    });
  }
}
