import { bytes, oneOf, optional, string, struct, uint, union } from '../../core/codec.ts';
import { hashKey } from '../../core/ids.ts';
import { profile, referrals } from '../../overlays/specialization/messages.ts';
import { type Profile, pointOf, type Referral } from '../../overlays/specialization/profile.ts';
import type { Crowding } from '../../overlays/specialization/trail.ts';
import { method, notice } from '../../rpc/messages.ts';
import { type Addressed, shardMethod } from '../../shards/routing/protocol.ts';
import { hashedName } from '../tables.ts';

export type Found = Uint8Array | undefined;

export interface Lent {
  readonly record: Found;
  /** Counted from the request. With 0, it answers that one read and no other. */
  readonly lentMs: number;
}

/** A read that also asks to keep what it finds. */
export const borrowMethod = shardMethod<Addressed & { table: string }, Lent>(
  111,
  'copies.borrow',
  { table: string },
  struct<Lent>({ record: optional(bytes), lentMs: uint }),
);

export interface HotKey {
  /** What its name's record holds, which is all that it takes to find its leader. */
  readonly first: number;
  readonly table: string;
  readonly place: string;
}

const hotKey = { first: uint, table: string, place: string };

export function pointOfKey({ first, place }: HotKey): number {
  return pointOf(first === hashedName ? place : hashKey(place));
}

/** From a busy leader to a reader: "next time, try these". */
export const referNotice = notice(
  112,
  'copies.refer',
  struct<HotKey & { referrals: Referral[] }>({ ...hotKey, referrals }),
);

export interface CopyRequest extends HotKey {
  /** How many nodes the reader spreads this key over. */
  readonly width: number;
}

export type Served =
  | { readonly kind: 'copy'; readonly record: Found }
  /** The leader was asked for this one read. */
  | { readonly kind: 'fetched'; readonly record: Found }
  | { readonly kind: 'busy' }
  /** There is no copy to be had just now. */
  | { readonly kind: 'unlent' };

/** Acceptances and rejections alike say how the node is doing, and who else could serve the key. */
export interface CopyAnswer {
  readonly served: Served;
  readonly crowding: Crowding;
  readonly profile: Profile;
  readonly referrals: Referral[];
}

const record = optional(bytes);

export const copyMethod = method(
  113,
  'copies.read',
  struct<CopyRequest>({ ...hotKey, width: uint }),
  struct<CopyAnswer>({
    served: union<Served>({ copy: { record }, fetched: { record }, busy: {}, unlent: {} }),
    crowding: oneOf<Crowding>(['crowded', 'steady', 'sparse']),
    profile,
    referrals,
  }),
);
