const KiB = 1024;
const MiB = 1024 * KiB;

export const limits = {
  minSecretChars: 32,
  maxNameBytes: 255,
  maxKeyBytes: 1024,
  maxValueBytes: 4 * MiB,
  /** A page or a batch may end with one largest value, so a frame needs room for both. */
  maxFrameBytes: 8 * MiB,
  /** The size at which a page of a scan or a snapshot, or a batch of log entries, is cut. */
  pageBytes: 256 * KiB,
  /** Unsent bytes to one peer, past which a request is `OVERLOADED`. */
  maxQueuedBytes: 64 * MiB,
  /** Requests to one peer that await their answers, past which another is `OVERLOADED`. */
  maxPendingRequests: 65_536,
  /** Operations of one node or client that are under way, and the bytes in them, past which another is `OVERLOADED`. */
  maxRunningOperations: 131_072,
  maxRunningBytes: 256 * MiB,
  /** Long enough to outlast a failover. */
  defaultTimeoutMs: 10_000,
} as const;
