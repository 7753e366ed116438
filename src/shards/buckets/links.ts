import { type Codec, optional, string, struct, uint } from '../../core/codec.ts';
import type { Peer } from '../../core/ids.ts';
import {
  type Answer,
  answerCodec,
  type First,
  type Link,
  type Question,
  questionCodec,
} from '../../overlays/skip-graph/links.ts';
import { type Descriptor, descriptor } from '../routing/descriptor.ts';
import { type Addressed, shardMethod } from '../routing/protocol.ts';

/** A link of the skip graph, with where its bucket was last seen. */
export interface BucketLink extends Link {
  readonly seen: Descriptor;
}

export function linkTo(seen: Descriptor): BucketLink {
  return { id: seen.shard, start: seen.start, seen };
}

/** For a bucket of which little is known. Any real descriptor outranks it. */
export function bareLink(space: string, id: number, start: string, voters: Peer[] = []): BucketLink {
  return linkTo({ shard: id, space, start, end: `${start}\0`, epoch: 0, term: 0, voters, leader: '' });
}

export function firstOf({ space, first }: { space: string; first: number }): First<BucketLink> {
  return async () => bareLink(space, first, '');
}

const link: Codec<BucketLink> = struct<BucketLink>({ id: uint, start: string, seen: descriptor });

/** Answers with nothing for a bucket that is frozen or retired. */
export const questionMethod = shardMethod<
  Addressed & { question: Question<BucketLink> },
  Answer<BucketLink> | undefined
>(87, 'bucket.question', { question: questionCodec(link) }, optional(answerCodec(link)));
