import { decode, encode } from '../core/codec.ts';
import { keyOf } from '../shards/disk/volume.ts';
import type { Machine, Outcome, ShardData } from '../shards/machine.ts';
import { contains } from '../shards/range.ts';
import { absent, command, OutcomeCode, storedRecord } from './protocol.ts';

const done = (value: number): Outcome => ({ code: OutcomeCode.done, value });

/** What each write does to a shard's records. */
export const recordMachine: Machine = {
  apply(shard: ShardData, place: string, encoded: Uint8Array): Outcome {
    const write = decode(command, encoded);
    if (write.kind === 'purge') {
      const places = write.places.filter((one) => contains(shard, one));
      for (const one of places) shard.set(keyOf(write.table, one), undefined);
      return done(places.length);
    }

    const key = keyOf(write.table, place);
    // A plain put reads nothing from disk.
    const present = write.kind === 'put' && write.ifVersion === undefined ? absent : versionOf(shard, key);
    if (write.ifVersion !== undefined && write.ifVersion !== present) {
      return { code: OutcomeCode.conflict, value: present };
    }
    if (write.kind === 'delete') {
      if (present !== absent) shard.set(key, undefined);
      return done(present);
    }
    const version = shard.nextVersion();
    shard.set(key, encode(storedRecord, { version, value: write.value }));
    return done(version);
  },
};

function versionOf(shard: ShardData, key: string): number {
  const stored = shard.get(key);
  return stored ? decode(storedRecord, stored).version : absent;
}
