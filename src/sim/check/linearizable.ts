import type { Operation } from './history.ts';

/** How one key behaves when operations come one at a time. States are compared as JSON. */
export interface Model<State> {
  readonly initial: State;
  /**
   * The state after the operation; nothing if it cannot have had its outcome here. One with an `unknown` outcome has
   * no result to check, and is asked what happens if it takes effect.
   */
  step(state: State, operation: Operation): State | undefined;
  /** Whether the operation, with this outcome, changes the key in no state at all. */
  onlyReads(operation: Operation): boolean;
}

/** One way in which the history so far can have happened. The sets hold one bit for each operation. */
interface Possibility<State> {
  readonly state: State;
  /** The running operations that have taken effect already. */
  readonly done: bigint;
  /** The operations with unknown outcomes that have. */
  readonly spent: bigint;
}

/** Keeps no possibility that differs from another only in having spent more, since unspent ones need never happen. */
class Possibilities<State> {
  private readonly groups = new Map<string, Possibility<State>[]>();

  get all(): Possibility<State>[] {
    return [...this.groups.values()].flat();
  }

  add(added: Possibility<State>): boolean {
    const key = added.done + JSON.stringify(added.state);
    const group = this.groups.get(key) ?? [];
    if (group.some(({ spent }) => (spent & added.spent) === spent)) return false;
    this.groups.set(key, [...group.filter(({ spent }) => (spent & added.spent) !== added.spent), added]);
    return true;
  }
}

/** Follows every possibility at once, and lets an operation take effect only when some return forces the question. */
class Search<State> {
  private possibilities: Possibility<State>[];
  private readonly running = new Map<Operation, bigint>();
  private runningBits = 0n;
  /** Equal requests share a list, and are spent in order: trying each of them would only multiply the work. */
  private readonly unknown = new Map<string, { operation: Operation; bits: bigint[] }>();
  private nextUnknownBit = 1n;

  constructor(private readonly model: Model<State>) {
    this.possibilities = [{ state: model.initial, done: 0n, spent: 0n }];
  }

  called(operation: Operation): void {
    if (operation.outcome === 'unknown') {
      const request = JSON.stringify({ ...operation, process: '', call: 0, return: 0 });
      const equals = this.unknown.get(request) ?? { operation, bits: [] };
      this.unknown.set(request, equals);
      equals.bits.push(this.nextUnknownBit);
      this.nextUnknownBit <<= 1n;
    } else {
      const lowestFree = ~this.runningBits & (this.runningBits + 1n);
      this.running.set(operation, lowestFree);
      this.runningBits |= lowestFree;
    }
  }

  /** Whether any possibility is left. */
  returned(operation: Operation): boolean {
    const bit = this.running.get(operation) as bigint;
    const seen = new Possibilities<State>();
    const survivors = new Possibilities<State>();
    const queue = this.possibilities;
    for (const queued of queue) {
      const one = this.withReadsDone(queued);
      if (one.done & bit) survivors.add({ ...one, done: one.done ^ bit });
      else if (seen.add(one)) queue.push(...this.successors(one));
    }
    this.running.delete(operation);
    this.runningBits ^= bit;
    this.possibilities = survivors.all;
    return this.possibilities.length > 0;
  }

  /** A read that fits now loses nothing by happening now. */
  private withReadsDone({ state, done, spent }: Possibility<State>): Possibility<State> {
    for (const [operation, bit] of this.running) {
      if (!(done & bit) && this.model.onlyReads(operation) && this.model.step(state, operation) === state) done |= bit;
    }
    return { state, done, spent };
  }

  private *successors({ state, done, spent }: Possibility<State>): Generator<Possibility<State>> {
    for (const [operation, bit] of this.running) {
      const next = done & bit ? undefined : this.model.step(state, operation);
      if (next !== undefined) yield { state: next, done: done | bit, spent };
    }
    for (const { operation, bits } of this.unknown.values()) {
      const bit = bits.find((one) => !(spent & one));
      const next = bit && this.model.step(state, operation);
      if (bit && next !== undefined) yield { state: next as State, done, spent: spent | bit };
    }
  }
}

/** The first operation on one key whose answer no order of the operations explains; nothing if they are linearizable. */
export function firstUnexplained<State>(operations: readonly Operation[], model: Model<State>): Operation | undefined {
  const events = operations.flatMap((operation) => {
    const call = { operation, at: operation.call, isReturn: false };
    if (operation.outcome === 'failed') return [];
    if (operation.outcome === 'unknown') return model.onlyReads(operation) ? [] : [call];
    return [call, { operation, at: operation.return as number, isReturn: true }];
  });
  events.sort((a, b) => a.at - b.at || Number(a.isReturn) - Number(b.isReturn));
  const search = new Search(model);
  for (const { operation, isReturn } of events) {
    if (!isReturn) search.called(operation);
    else if (!search.returned(operation)) return operation;
  }
  return undefined;
}

/** One complaint for each key whose history is not linearizable. */
export function checkEachKey<State>(operations: readonly Operation[], model: Model<State>): string[] {
  const byKey = new Map<string, Operation[]>();
  for (const operation of operations) {
    if (!byKey.get(operation.key)?.push(operation)) byKey.set(operation.key, [operation]);
  }
  return [...byKey.values()].flatMap((ofKey) => {
    const unexplained = firstUnexplained(ofKey, model);
    return unexplained ? [`not linearizable: nothing explains ${JSON.stringify(unexplained)}`] : [];
  });
}
