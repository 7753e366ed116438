import { decode } from '../../core/codec.ts';
import { positionDigits } from '../../core/ids.ts';
import { keyOf } from '../../shards/disk/volume.ts';
import type { Machine, Outcome, ShardData, ShardView } from '../../shards/machine.ts';
import { contains, type Range } from '../../shards/range.ts';
import { absent, type Command, claimMs, command, OutcomeCode } from '../protocol.ts';
import { hashedName, namesTable, readExpiryRow, topicTable } from '../tables.ts';
import { decodeValue, encodeValue } from '../values.ts';
import { Feed, feedLeaseMs } from './feed.ts';
import { maxClaims, RecordMemory } from './memory.ts';
import { Row } from './rows.ts';

type Of<Kind extends Command['kind']> = Extract<Command, { kind: Kind }>;

const done = (value = 0): Outcome => ({ code: OutcomeCode.done, value });
const conflict = (value = 0): Outcome => ({ code: OutcomeCode.conflict, value });

export function memoryOf(shard: ShardView): RecordMemory {
  return (shard.machine as RecordMachine).memory;
}

/** What each write does to a shard's records. */
export class RecordMachine implements Machine {
  readonly memory: RecordMemory;

  constructor(saved: Uint8Array) {
    this.memory = new RecordMemory(saved);
  }

  get mayRetire(): boolean {
    return ![...this.memory.feeds.values()].some((feed) => feed.isAwaited);
  }

  save(forCopy: boolean): Uint8Array {
    return this.memory.save(forCopy);
  }

  absorb(saved: Uint8Array, retired: Range & { version: number }, version: number): void {
    this.memory.absorb(new RecordMemory(saved), retired, version);
  }

  understands(encoded: Uint8Array): boolean {
    try {
      return decode(command, encoded) !== undefined;
    } catch {
      return false;
    }
  }

  keysOf(place: string, encoded: Uint8Array): string[] {
    const write = decode(command, encoded);
    if (write.kind === 'purge') return write.places.map((one) => keyOf(write.table, one));
    if (write.kind === 'declare') return [keyOf(namesTable, place)];
    return write.kind === 'expire' || write.kind === 'broadcast' ? [] : [keyOf(write.table, place)];
  }

  apply(shard: ShardData, place: string, encoded: Uint8Array): Outcome {
    const write = decode(command, encoded);
    switch (write.kind) {
      case 'purge': {
        const places = write.places.filter((one) => contains(shard, one));
        for (const one of places) new Row(shard, this.memory, write.table, one).remove();
        return done(places.length);
      }
      case 'expire':
        return this.expire(shard, write.rows);
      case 'watch':
        return this.watch(shard, write.table);
      case 'broadcast':
        new Row(shard, this.memory, topicTable, place).announce(shard.nextVersion(), write.value);
        return done();
      case 'declare':
        return this.declare(shard, place, write.first);
      case 'claim':
        return this.claim(shard, new Row(shard, this.memory, write.table, place), write);
      case 'fill':
        return this.fill(shard, new Row(shard, this.memory, write.table, place), write);
      default:
        return change(new Row(shard, this.memory, write.table, place), write);
    }
  }

  private expire(shard: ShardData, rows: string[]): Outcome {
    for (const row of rows) {
      const { expiresAt, table, place } = readExpiryRow(row);
      if (expiresAt > shard.time || !contains(shard, place)) continue;
      void new Row(shard, this.memory, table, place).live;
    }
    return done();
  }

  private declare(shard: ShardData, place: string, first: number): Outcome {
    const row = new Row(shard, this.memory, namesTable, place);
    if (row.live) return done(decodeValue(row.live.value) as number);
    row.write(encodeValue(first), 0);
    if (first !== hashedName) shard.beginSpace(place.slice(positionDigits), first);
    return done(first);
  }

  private watch(shard: ShardData, table: string): Outcome {
    const { feeds } = this.memory;
    const feed = feeds.get(table) ?? new Feed({ until: 0, floor: shard.version, changes: [], bridges: [] });
    feed.until = shard.time + feedLeaseMs;
    feeds.set(table, feed);
    for (const [name, { until }] of feeds) if (until < shard.time) this.memory.dropFeed(name);
    return done();
  }

  private claim(shard: ShardData, row: Row, { token, renews }: Of<'claim'>): Outcome {
    const { claims } = this.memory;
    const held = claims.get(row.key);
    const isOpen = !held || held.foundNothing || held.until <= shard.time;
    // A renewal must not bring back a claim that a write or another loader has ended.
    if (renews ? held?.token !== token || held.foundNothing : !isOpen || row.live) return conflict();
    const until = Math.max(shard.time + claimMs, (held?.until ?? 0) + 1);
    const followsNothing = (renews ? held?.followsNothing : held?.foundNothing) ?? false;
    claims.delete(row.key);
    claims.set(row.key, { key: row.key, token, until, foundNothing: false, followsNothing });
    for (const [key, { until }] of claims) {
      if (until + claimMs > shard.time && claims.size <= maxClaims) break;
      claims.delete(key);
    }
    return done();
  }

  private fill(shard: ShardData, row: Row, { token, hasFailed, ttlMs, value }: Of<'fill'>): Outcome {
    const { claims } = this.memory;
    const held = claims.get(row.key);
    if (held?.token !== token) return conflict();
    claims.delete(row.key);
    if (value) return done(row.write(value, row.expiryAfter(ttlMs)));
    if (!hasFailed) claims.set(row.key, { ...held, until: shard.time + claimMs, foundNothing: true });
    return done();
  }
}

function change(row: Row, write: Of<'put' | 'delete' | 'increment' | 'touch' | 'fence'>): Outcome {
  const higher = write.fence === undefined ? undefined : row.raiseFence(write.fence);
  if (higher !== undefined) return { code: OutcomeCode.fencedOut, value: higher };
  if (write.kind === 'fence') return done();
  if (write.kind === 'increment') return increment(row, write);
  if (write.kind === 'touch') {
    const { live } = row;
    if (live) row.prolong(live, row.expiryAfter(write.ttlMs));
    return done(live?.version);
  }
  if (write.ifVersion !== undefined && write.ifVersion !== (row.live?.version ?? absent)) {
    return conflict(row.live?.version);
  }
  if (write.kind === 'put') {
    const keeps = write.keepsTtl && write.ttlMs === undefined;
    return done(row.write(write.value, keeps ? (row.live?.expiresAt ?? 0) : row.expiryAfter(write.ttlMs)));
  }
  const version = row.live?.version;
  row.remove();
  return done(version);
}

/** CBOR's major types 0 and 1 are integers, and 0xfb starts a float. Nothing else is worth decoding. */
const isNumber = ([first = 0xff]: Uint8Array): boolean => first < 0x40 || first === 0xfb;

function increment(row: Row, { by, ttlMs }: Of<'increment'>): Outcome {
  const { live } = row;
  if (live && !isNumber(live.value)) return { code: OutcomeCode.notANumber, value: 0 };
  const before = live ? (decodeValue(live.value) as number) : 0;
  const sum = before + by;
  if (Math.abs(sum) > Number.MAX_SAFE_INTEGER) return { code: OutcomeCode.overflow, value: before };
  row.write(encodeValue(sum), live ? live.expiresAt : row.expiryAfter(ttlMs));
  return done(sum);
}
