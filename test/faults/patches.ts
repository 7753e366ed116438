import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** A file under src/, some text in it, and what takes its place. */
export type Patch = [file: string, sound: string, broken: string];

export const patches: Record<string, Patch> = {
  'acknowledge before the fsync': ['shards/host.ts', 'this.journal.afterSync(run);', 'this.runtime.tasks.soon(run);'],
  'serve after the lease ended': ['shards/raft/leadership.ts', 'return supporters >= this.majority;', 'return true;'],
  'forget a vote on restart': ['shards/host.ts', 'votedFor: record.votedFor', "votedFor: ''"],
  'skip deduplication': ['shards/sessions.ts', 'results[at]?.sequence === sequence', 'false'],
  'let a wiped node keep its id': [
    'node/start.ts',
    'new NodeRecord(storage, random)',
    "new NodeRecord(storage, { hex: () => settings.listen.replace(/\\D/g, '').slice(4).padEnd(32, '0') })",
  ],
  'vote while a pledge holds': [
    'shards/raft/raft.ts',
    'this.context.peers.support.holds(this.pledge)',
    'this.context.runtime.clock.now() < this.pledge.until - 1200',
  ],
  'time a lease by the monotonic clock alone': ['peers/peers.ts', ', this.untilWall - wall', ''],
  'vote for a candidate with a shorter log': [
    'shards/raft/election.ts',
    'isFree && reaches(request.last, raft.log.last)',
    'isFree',
  ],
  'call a lost write unavailable': ['shards/routing/operation.ts', 'this.isInDoubt = true', 'this.isInDoubt = false'],
  'restart versions at a split': [
    'shards/shard-state.ts',
    '...this.save(true), start: at',
    '...this.save(true), version: 0, start: at',
  ],
  'write without recalling copies': ['shards/lending/lender.ts', 'write.keys.some((key) => loans.has(key))', 'false'],
  'write without waiting for the copies of an earlier leader': [
    'shards/lending/lender.ts',
    'this.startedAt + loanMs',
    'undefined',
  ],
  'absorb a range without making room': ['shards/replica.ts', 'kind !== EntryKind.absorb ||', 'true ||'],
  'freeze a bucket that is not empty': [
    'shards/buckets/retirement.ts',
    'replica.state === state && raft.log.lastIndex === commit',
    'replica.state === state',
  ],
  'forget the versions of a retired bucket': [
    'shards/shard-state.ts',
    'Math.max(this.version, state.version)',
    'this.version',
  ],
  'keep the data of a removed replica': [
    'shards/host.ts',
    'if (before) this.volumes.discard(before.volume, before);',
    '',
  ],
  'send a call again when its answer is lost': ['ownership/caller.ts', 'if (!this.isInDoubt ||', 'if (true ||'],
  'say goodbye without the running requests': ['rpc/responder.ts', '[this.lastServed, ...this.running]', '[]'],
  'own a key without a lease': ['ownership/tenures.ts', ' && held.leadership.canServe) return held', ') return held'],
  'give every owner one fence': ['ownership/tenures.ts', 'leadership, raft.term)', 'leadership, 1)'],
  'let fences fall': ['ownership/tenures.ts', 'leadership, raft.term)', 'leadership, 1000 - raft.term)'],
  'regain a key under its old fence': ['ownership/tenures.ts', '?.isKnown === true', "?.isKnown === 'never'"],
  'say that a lost call did not run': [
    'ownership/caller.ts',
    "new WeftnetError('OUTCOME_UNKNOWN'",
    "new WeftnetError('UNAVAILABLE'",
  ],
  'run a call with its key lost': ['ownership/calls.ts', 'return this.#tenure.lost;', 'return AbortSignal.abort();'],
  'start a job only once': ['ownership/jobs.ts', 'job.lost?.signal.aborted === false', 'job.lost'],
  'let a read leave the fence alone': ['records/shard/reads.ts', 'const raises = ', 'const raises = false && '],
  'let a stale fence write': ['records/shard/rows.ts', 'present > fence ? present : undefined', 'undefined'],
  'update without comparing': ['records/updates.ts', 'old?.version ?? absent', 'undefined'],
  'expire early': ['records/shard/rows.ts', 'this.shard.time + ttlMs', 'this.shard.time + (ttlMs >> 1)'],
  'expire late': ['records/shard/rows.ts', 'this.shard.time + ttlMs', 'this.shard.time + 2 * ttlMs'],
  'store a load after a delete': ['records/shard/rows.ts', 'this.memory.claims.delete(this.key)', ';'],
  'let every caller load': ['records/shard/machine.ts', '!isOpen || row.live', 'row.live'],
  'hide a gap in a feed': ['records/shard/polls.ts', 'after < feed.floor', 'false'],
  'repeat the last change of a feed': [
    'records/shard/feed.ts',
    'change.version <= version',
    'change.version < version',
  ],
  'watch one half of a split': ['records/follow.ts', 'if (end < cursor.end)', 'if (false)'],
  'watch from the start of the feed': ['records/shard/polls.ts', 'upTo: after, end }', 'upTo: feed.floor, end }'],
  'send a broadcast that was given up': [
    'records/topics.ts',
    'if (!parcel) {\n      queue.delete(message);',
    'if (!parcel) {',
  ],
  'send broadcasts side by side': ['records/topics.ts', 'this.waiting.set(place, queue);', ''],
};

/** Throws unless the text is there exactly once, since a patch that misses would pass for a break that was not caught. */
export function patched([file, sound, broken]: Patch): { path: string; contents: string } {
  const path = fileURLToPath(new URL(`../../src/${file}`, import.meta.url));
  const parts = readFileSync(path, 'utf8').split(sound);
  if (parts.length === 2) return { path, contents: parts.join(broken) };
  throw new Error(`src/${file} holds "${sound}" ${parts.length - 1} times. Bring test/faults/patches.ts up to date.`);
}
