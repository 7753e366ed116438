import { bytes, type Codec, float64, latin1, string, struct, uint, union } from '../../core/codec.ts';
import { WeftnetError } from '../../core/errors.ts';
import { type Method, method } from '../../rpc/messages.ts';
import type { Outcome } from '../machine.ts';
import type { Ticket } from '../sessions.ts';
import { type Descriptor, descriptors } from './descriptor.ts';

/** Every request to a shard starts with these. The router fills in `shard` at each attempt. */
export interface Addressed {
  shard: number;
  readonly place: string;
}

export type Reply<Answer> =
  | { readonly kind: 'answer'; readonly answer: Answer }
  /** Nothing was done. The descriptors are all that the node knows of the place. */
  | { readonly kind: 'redirect'; readonly descriptors: Descriptor[] }
  /** Nothing was done, since this shard has too much under way. Its node's other shards may be idle. */
  | { readonly kind: 'busy' };

export const tooManyWrites = (): WeftnetError =>
  new WeftnetError('OVERLOADED', 'Writes arrive faster than the disks take them. Send fewer at once.');

export type ShardMethod<Body extends Addressed, Answer> = Method<Body, Reply<Answer>>;

/** A request that only the leader of its place's shard answers. */
export function shardMethod<Body extends Addressed, Answer>(
  id: number,
  name: string,
  fields: { [K in Exclude<keyof Body, keyof Addressed>]-?: Codec<Body[K]> },
  answer: Codec<Answer>,
  traits?: Partial<Pick<Method<Body, Answer>, 'lane' | 'queue' | 'gathers' | 'bytesOf'>>,
): ShardMethod<Body, Answer> {
  const body = struct<Addressed>({ shard: uint, place: latin1, ...fields }) as Codec<Body>;
  const reply = union<Reply<unknown>>({ answer: { answer }, redirect: { descriptors }, busy: {} }) as Codec<
    Reply<Answer>
  >;
  return { ...method(id, name, body, reply), mayWait: true, ...traits };
}

export interface WriteRequest extends Addressed, Ticket {
  readonly command: Uint8Array;
}

/** The one outcome code that is not the machine's: this attempt was not applied, and `value` is a stamp that will do. */
export const badStamp = 0;

export const writeMethod = shardMethod<WriteRequest, Outcome>(
  80,
  'shard.write',
  { session: uint, sequence: uint, floor: uint, stamp: uint, command: bytes },
  struct<Outcome>({ code: uint, value: float64 }),
  { queue: 'prompt', gathers: true, bytesOf: ({ command }) => command.length },
);

/** Asked of any member, which asks the place's Chord successor. The answer covers neighbouring shards too. */
export const findMethod = method(81, 'directory.find', string, descriptors);
