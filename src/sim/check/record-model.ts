import type { Operation } from './history.ts';
import type { Model } from './linearizable.ts';

export interface RecordState {
  /** Null if there is no record. */
  readonly value: unknown;
  /** The highest that the key is known to have had. */
  readonly version: number;
  /** False after a write whose answer was lost: the record's version is then some higher one. */
  readonly isExact: boolean;
  /** The versions that conflicts have since ruled out. */
  readonly isNot?: readonly number[];
}

export interface SeenEntry {
  readonly value: unknown;
  readonly version: number;
}

/** The state, given that the record turned out to have this version; 0 stands for no record. */
function havingVersion(state: RecordState, version: number): RecordState | undefined {
  if (state.value === null || version === 0) return state.value === null && version === 0 ? state : undefined;
  if (state.isExact) return version === state.version ? state : undefined;
  const fits = version > state.version && !state.isNot?.includes(version);
  return fits ? { value: state.value, version, isExact: true } : undefined;
}

function write(
  before: RecordState,
  { operation, value, ifVersion, outcome, result }: Operation,
): RecordState | undefined {
  const state = ifVersion === undefined ? before : havingVersion(before, ifVersion);
  if (!state) return outcome === 'conflict' ? before : undefined;
  if (outcome === 'conflict') {
    return state === before ? undefined : { ...before, isNot: [...(before.isNot ?? []), ifVersion as number].sort() };
  }
  if (operation === 'put') {
    if (outcome === 'unknown') return { value, version: state.version, isExact: false };
    const { version } = result as { version: number };
    return version > state.version ? { value, version, isExact: true } : undefined;
  }
  const fits = result === undefined || result === (state.value !== null);
  return fits ? { value: null, version: state.version, isExact: true } : undefined;
}

const isRead = ({ operation }: Operation): boolean => operation === 'get' || operation === 'getEntry';

/**
 * `put`, `get`, `getEntry` and `delete`, with their conditions. Values are compared with `===`, an absent record
 * reads as null, and a `delete` without a result fits whether or not the record existed.
 */
export const recordModel: Model<RecordState> = {
  initial: { value: null, version: 0, isExact: true },
  onlyReads: (operation) => isRead(operation) || operation.outcome === 'conflict',
  step(state, operation) {
    if (!isRead(operation)) return write(state, operation);
    if (operation.operation === 'get') return operation.result === state.value ? state : undefined;
    const { value, version } = (operation.result as SeenEntry | null) ?? { value: null, version: 0 };
    return value === state.value ? havingVersion(state, version) : undefined;
  },
};
