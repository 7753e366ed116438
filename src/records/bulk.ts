import { hasCode, messageOf, WeftnetError } from '../core/errors.ts';

const maxInFlight = 1024;
const maxBytesInFlight = 8 * 2 ** 20;

export interface BulkPlan<Item, Result> {
  readonly run: (item: Item) => Promise<Result>;
  /** Set for writes. */
  readonly bytesOf?: (item: Item) => number;
}

/** Runs one operation for each item, a bounded number at a time. After a failure, it starts no more. */
export function runBulk<Item, Result>(
  items: readonly Item[],
  { run, bytesOf }: BulkPlan<Item, Result>,
): Promise<Result[]> {
  return new Promise((resolve, reject) => {
    const results = new Array<Result>(items.length);
    const errors: unknown[] = [];
    let started = 0;
    let running = 0;
    let bytes = 0;
    const start = (index: number): void => {
      const item = items[index] as Item;
      const size = bytesOf?.(item) ?? 0;
      const ended = (): void => {
        running--;
        bytes -= size;
        fill();
      };
      running++;
      bytes += size;
      run(item).then(
        (result) => {
          results[index] = result;
          ended();
        },
        (error: unknown) => {
          errors.push(error);
          ended();
        },
      );
    };
    const fill = (): void => {
      while (errors.length === 0 && started < items.length && running < maxInFlight && bytes < maxBytesInFlight) {
        start(started++);
      }
      if (running > 0) return;
      if (errors.length === 0) return resolve(results);
      const written = bytesOf ? started - errors.length : 0;
      reject(partialFailure(errors, written > 0 && `Only ${written} of ${items.length} writes are known to be done.`));
    };
    fill();
  });
}

/** Once any write may have happened, the whole must not claim that nothing did. `progress` says what is done. */
export function partialFailure(errors: unknown[], progress: string | false): unknown {
  const cause = errors.find((error) => hasCode(error, 'OUTCOME_UNKNOWN')) ?? errors[0];
  return progress ? new WeftnetError('OUTCOME_UNKNOWN', `${progress} Cause: ${messageOf(cause)}`, { cause }) : cause;
}
