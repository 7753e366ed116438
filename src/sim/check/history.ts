import { hasCode } from '../../core/errors.ts';

/** `failed` did not take effect and never will. `unknown` may take effect at any time after its call, or never. */
export type Outcome = 'ok' | 'conflict' | 'failed' | 'unknown';

export interface Call {
  readonly process: string;
  readonly store: string;
  readonly operation: string;
  readonly key: string;
  /** What was written. */
  readonly value?: unknown;
  /** The version that a write requires; 0 if it requires that there is no record. */
  readonly ifVersion?: number;
}

export interface Operation extends Call {
  /** In milliseconds. Two operations that touch at one instant count as concurrent. */
  readonly call: number;
  /** Null if the caller died first. */
  return: number | null;
  outcome: Outcome;
  result?: unknown;
}

/** What callers asked and what they were told. */
export class History {
  readonly operations: Operation[] = [];

  constructor(readonly now: () => number) {}

  /** Rejects only with an error that no fault excuses. */
  async record(call: Call, run: () => Promise<unknown>): Promise<Operation> {
    const operation: Operation = { ...call, call: this.now(), return: null, outcome: 'unknown' };
    this.operations.push(operation);
    try {
      operation.result = await run();
      operation.outcome = 'ok';
    } catch (error) {
      operation.outcome = outcomeOf(error);
    }
    operation.return = this.now();
    return operation;
  }

  /** The operations on one store, or those of one kind. */
  of(store: string, kind?: string): Operation[] {
    return this.operations.filter((one) => one.store === store && (kind ?? one.operation) === one.operation);
  }

  get outcomes(): Record<string, number> {
    const count = (outcome: Outcome): number => this.operations.filter((one) => one.outcome === outcome).length;
    return {
      acknowledged: count('ok'),
      conflicts: count('conflict'),
      refused: count('failed'),
      unknownOutcomes: count('unknown'),
    };
  }

  toJsonLines(): string {
    return this.operations.map((operation) => `${JSON.stringify(operation)}\n`).join('');
  }
}

function outcomeOf(error: unknown): Outcome {
  if (hasCode(error, 'CONFLICT')) return 'conflict';
  if (hasCode(error, 'OUTCOME_UNKNOWN')) return 'unknown';
  if (hasCode(error, 'UNAVAILABLE', 'OVERLOADED', 'CLOSED', 'STORAGE')) return 'failed';
  throw error;
}
