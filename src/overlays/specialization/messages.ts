import { array, bytes, type Codec, float64, nothing, oneOf, optional, string, struct } from '../../core/codec.ts';
import { method, notice } from '../../rpc/messages.ts';
import type { Profile, Referral, Specialty } from './profile.ts';

const specialtyFields = { peak: float64, range: float64, load: float64 };

export const profile: Codec<Profile> = struct<Profile>({
  id: string,
  address: string,
  zone: optional(string),
  ...specialtyFields,
  stamp: float64,
});
export const referrals: Codec<Referral[]> = array(struct<Referral>({ profile, estimateMs: float64 }));

/** Sent by a specialist to each node that it has newly connected to. */
export const announce = notice(50, 'specialization.announce', profile);

export interface News {
  readonly profile: Profile;
  /** Of the sender's store, if the two are sisters; otherwise empty. */
  readonly index: Uint8Array;
  /** The nodes that the sender knows around the other's peak. */
  readonly referrals: Referral[];
}

const news = struct<News>({ profile, index: bytes, referrals });
export const exchange = method(51, 'specialization.exchange', news, news);

export type OfferAnswer = 'have' | 'want' | 'later';

/** "I hold this key, and it is more your business than mine." */
export const offer = method(52, 'specialization.offer', string, oneOf<OfferAnswer>(['have', 'want', 'later']));

/** For the mesh's status. */
export const specialtyMethod = method(53, 'specialization.specialty', nothing, struct<Specialty>(specialtyFields));
