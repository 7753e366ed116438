import {
  array,
  bool,
  bytes,
  float64,
  nothing,
  oneOf,
  optional,
  peer,
  string,
  struct,
  uint,
  union,
} from '../core/codec.ts';
import type { Peer } from '../core/ids.ts';
import { referrals } from '../overlays/specialization/messages.ts';
import type { Referral } from '../overlays/specialization/profile.ts';
import { method, notice } from '../rpc/messages.ts';
import type { FileHolder } from './types.ts';

/** How good a place a node is for a new copy of a file, from the best down. */
export const fits = ['specialist', 'unspecialized', 'elsewhere', 'busy'] as const;
export type Fit = (typeof fits)[number];

/** What a node has of one file. */
export interface Holding {
  zone: string | undefined;
  /** `sound` is whole, pinned and on disk. */
  state: 'none' | 'partial' | 'whole' | 'sound';
  /** For a partial copy, a bit for each chunk that it can serve. */
  chunks: Uint8Array;
  isLeaving: boolean;
  fit: Fit;
  /** Of the file's record, when the node last read it. A holder that is behind does not know whom to watch. */
  recordVersion: number;
}

/** What the asker does with a file: keeps it for good, keeps it while there is room, or only passes it on. */
export type Purpose = 'pin' | 'cache' | 'pass';

export interface ChunkRequest {
  id: string;
  index: number;
  zone: string | undefined;
  purpose: Purpose;
  /** `insist` takes no referral. `relay` has the receiver fetch the chunk if it must, and so does `enlist` unless it is busy. */
  manner: 'ask' | 'insist' | 'relay' | 'enlist';
}

export type ChunkAnswer =
  /** A specialist names its sisters too, in case it turns out to be slow. */
  | { kind: 'bytes'; bytes: Uint8Array; sisters?: Peer[] }
  /** These specialize in the file, or could, and will fetch it if they must. */
  | { kind: 'busy'; referrals: Referral[] }
  /** These have just been sent it, and can serve it in their turn. */
  | { kind: 'referral'; holders: FileHolder[] }
  /** It is on its way here, or the node is busy: ask again. */
  | { kind: 'soon' }
  | { kind: 'missing' };

export type PinAnswer =
  { kind: 'working'; doneBytes: number } | { kind: 'pinned' } | { kind: 'full' } | { kind: 'failed' };

/** `others` are members to try instead. `lost` means that the node does not know the upload, or takes none. */
export type Refusal = { kind: 'full'; others: Peer[] } | { kind: 'lost'; others: Peer[] };
export type UploadAnswer = { kind: 'taken' } | Refusal;
export type CommitAnswer = { kind: 'stored'; id: string } | { kind: 'again' } | Refusal;

/** How far a file is from having its copies. `secure` has all that the mesh has nodes for. */
export type Standing =
  | { kind: 'working'; share: number; movedBytes: number }
  | { kind: 'secure'; copies: number; isIdeal: boolean }
  | { kind: 'full'; copies: number }
  | { kind: 'waiting' }
  | { kind: 'absent' };

const zone = optional(string);
const refusals = { full: { others: array(peer) }, lost: { others: array(peer) } };
const chunkAnswer = union<ChunkAnswer>({
  bytes: { bytes, sisters: optional(array(peer)) },
  referral: { holders: array(struct<FileHolder>({ id: string, address: string, zone })) },
  soon: {},
  missing: {},
  busy: { referrals },
});
const uploadAnswer = union<UploadAnswer>({ taken: {}, ...refusals });

export const holding = method(
  140,
  'files.holding',
  string,
  struct<Holding>({
    zone,
    state: oneOf(['none', 'partial', 'whole', 'sound']),
    chunks: bytes,
    isLeaving: bool,
    fit: oneOf(fits),
    recordVersion: uint,
  }),
);
export const manifest = method(141, 'files.manifest', string, chunkAnswer, 'bulk');
export const chunk = method(
  142,
  'files.chunk',
  struct<ChunkRequest>({
    id: string,
    index: uint,
    zone,
    purpose: oneOf(['pin', 'cache', 'pass']),
    manner: oneOf(['ask', 'insist', 'relay', 'enlist']),
  }),
  chunkAnswer,
  'bulk',
);
/** "What you sent me of this chunk was wrong." */
export const damaged = notice(143, 'files.damaged', struct<{ id: string; index: number }>({ id: string, index: uint }));
/** "Get a durable copy and put yourself on the record." Repeated until the answer is no longer `working`. */
export const pin = method(
  144,
  'files.pin',
  string,
  union<PinAnswer>({ working: { doneBytes: uint }, pinned: {}, full: {}, failed: {} }),
);
/** "The file's record has changed." The receiver reads it for itself, so nothing is deleted on hearsay. */
export const review = method(145, 'files.review', string, nothing);
/** Opens an upload with room for a size, or keeps it open. */
export const reserve = method(
  146,
  'files.reserve',
  struct<{ upload: string; size: number }>({ upload: string, size: uint }),
  uploadAnswer,
);
export const append = method(
  147,
  'files.append',
  struct<{ upload: string; index: number; bytes: Uint8Array }>({ upload: string, index: uint, bytes }),
  uploadAnswer,
  'bulk',
);
export const commit = method(
  148,
  'files.commit',
  struct<{ upload: string; size: number; copies: number }>({ upload: string, size: uint, copies: uint }),
  union<CommitAnswer>({ stored: { id: string }, again: {}, ...refusals }),
);
export const endUpload = method(149, 'files.endUpload', string, nothing);
/** "See that the file has its copies now." Repeated, with the same `upload`, while the answer is `working`. */
export const secure = method(
  150,
  'files.secure',
  struct<{ id: string; upload: string }>({ id: string, upload: string }),
  union<Standing>({
    working: { share: float64, movedBytes: uint },
    secure: { copies: uint, isIdeal: bool },
    full: { copies: uint },
    waiting: {},
    absent: {},
  }),
);
