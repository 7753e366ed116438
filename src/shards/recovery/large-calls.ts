// What a recovery asks and hears grows with the number of shards, names and files, so it travels in parts.
import { bool, bytes, type Codec, decode, encode, struct, uint } from '../../core/codec.ts';
import { WeftnetError } from '../../core/errors.ts';
import { newToken, type Peer } from '../../core/ids.ts';
import type { Timer } from '../../core/ports.ts';
import type { Runtime, Tasks } from '../../core/tasks.ts';
import { type Method, method } from '../../rpc/messages.ts';
import type { Rpc } from '../../rpc/rpc.ts';

/** One for each of some hundreds of shards must fit in a link's queue at once. */
const partBytes = 128 * 1024;
const abandonedAfterMs = 60_000;

interface Part {
  readonly bytes: Uint8Array;
  readonly isLast: boolean;
}

/** The first turns carry the body. From its last part on, each is answered with a part of the answer. */
interface Turn extends Part {
  readonly call: number;
  readonly isFirst: boolean;
}

export interface LargeMethod<Body, Answer> {
  readonly turn: Method<Turn, Part>;
  readonly body: Codec<Body>;
  readonly answer: Codec<Answer>;
}

export function largeMethod<Body, Answer>(
  id: number,
  name: string,
  body: Codec<Body>,
  answer: Codec<Answer>,
): LargeMethod<Body, Answer> {
  const part = { bytes, isLast: bool };
  return {
    turn: method(id, name, struct<Turn>({ ...part, call: uint, isFirst: bool }), struct<Part>(part)),
    body,
    answer,
  };
}

const noPart: Part = { bytes: new Uint8Array(0), isLast: false };

function partsOf(whole: Uint8Array): Part[] {
  const count = Math.max(1, Math.ceil(whole.length / partBytes));
  return Array.from({ length: count }, (_, at) => ({
    bytes: whole.subarray(at * partBytes, (at + 1) * partBytes),
    isLast: at === count - 1,
  }));
}

/** `timeoutMs` is for each part. */
export async function callLarge<Body, Answer>(
  { rpc, runtime }: { rpc: Rpc; runtime: Runtime },
  to: Peer,
  { turn, body: bodyCodec, answer }: LargeMethod<Body, Answer>,
  body: Body,
  timeoutMs: number,
): Promise<Answer> {
  const call = newToken(runtime.random);
  const unsent = partsOf(encode(bodyCodec, body));
  const heard: Part[] = [];
  while (!heard.at(-1)?.isLast) {
    heard.push(
      await rpc.call(to, turn, { ...(unsent.shift() ?? noPart), call, isFirst: heard.length === 0 }, timeoutMs),
    );
  }
  return decode(answer, Buffer.concat(heard.map((part) => part.bytes)));
}

export function handleLarge<Body, Answer>(
  tasks: Tasks,
  rpc: Rpc,
  { turn, body, answer }: LargeMethod<Body, Answer>,
  handler: (body: Body) => Promise<NoInfer<Answer>>,
): void {
  const calls = new Map<number, { heard: Uint8Array[]; unsent: Part[]; expiry?: Timer }>();
  rpc.handle(turn, async ({ call, isFirst, bytes, isLast }) => {
    const state = isFirst ? { heard: [], unsent: [] } : calls.get(call);
    if (!state) throw new WeftnetError('UNAVAILABLE', 'The node has restarted, or has given up waiting.');
    calls.delete(call);
    state.expiry?.cancel();
    state.heard.push(bytes);
    if (isLast) state.unsent = partsOf(encode(answer, await handler(parse(body, state.heard))));
    const part = state.unsent.shift() ?? noPart;
    if (!part.isLast) calls.set(call, { ...state, expiry: tasks.after(abandonedAfterMs, () => calls.delete(call)) });
    return part;
  });
}

function parse<Body>(codec: Codec<Body>, parts: Uint8Array[]): Body {
  try {
    return decode(codec, Buffer.concat(parts));
  } catch (cause) {
    throw new WeftnetError('INVALID_ARGUMENT', 'The request is malformed. Check the versions.', { cause });
  }
}
