import type { Raft } from './raft.ts';

/** Drops the entries that no member needs. Past `maxBytes` for all groups together, those who lag get snapshots instead. */
export function trimLogs(groups: Iterable<{ readonly raft: Raft }>, maxBytes: number): void {
  let bytes = 0;
  for (const { raft } of groups) {
    raft.compact();
    bytes += raft.log.bytes;
  }
  if (bytes <= maxBytes) return;
  // What follows a snapshot that is under way is spared, or it could never end.
  const spare = bytes <= 4 * maxBytes;
  for (const { raft } of groups) {
    const needed = spare ? (raft.leadership?.followers ?? []).filter(({ watched }) => watched.isAlive) : [];
    raft.log.compact(Math.min(raft.commit, ...needed.map(({ snapshotIndex, match }) => snapshotIndex ?? match)));
  }
}
