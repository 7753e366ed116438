import { compileFunction } from 'node:vm';
import type { Encoder } from 'compact-encoding';
import * as c from 'compact-encoding';
import type { Peer } from './ids.ts';

export type Codec<T> = Encoder<T>;

export const { bool, decode, encode, int, string, uint } = c;

/** Decoded bytes share memory with the buffer that they came in. */
export const bytes: Codec<Uint8Array> = {
  preencode: c.buffer.preencode,
  encode(state, value) {
    uint.encode(state, value.length);
    state.buffer?.set(value, state.start);
    state.start += value.length;
  },
  decode: c.buffer.decode,
};

/** Below this length a loop is quicker than a call into Node. */
const shortText = 48;

/** Text that holds only the characters U+0000 to U+00FF, such as a place, at one byte each. */
export const latin1: Codec<string> = {
  preencode(state, text) {
    uint.preencode(state, text.length);
    state.end += text.length;
  },
  encode(state, text) {
    uint.encode(state, text.length);
    const { start } = state;
    const buffer = state.buffer as Buffer;
    if (text.length > shortText) buffer.write(text, start, 'latin1');
    else for (let at = 0; at < text.length; at++) buffer[start + at] = text.charCodeAt(at);
    state.start += text.length;
  },
  decode(state) {
    const length = uint.decode(state);
    const { start } = state;
    if (length > state.end - start) throw new RangeError('Out of bounds');
    state.start += length;
    return (state.buffer as Buffer).toString('latin1', start, state.start);
  },
};

const double = new DataView(new ArrayBuffer(8));

/** The library's own makes a view of every buffer that it meets, which costs more than the rest of a message. */
export const float64: Codec<number> = {
  preencode: c.float64.preencode,
  encode(state, value) {
    double.setFloat64(0, value, true);
    c.uint32.encode(state, double.getUint32(0, true));
    c.uint32.encode(state, double.getUint32(4, true));
  },
  decode(state) {
    double.setUint32(0, c.uint32.decode(state), true);
    double.setUint32(4, c.uint32.decode(state), true);
    return double.getFloat64(0, true);
  },
};

export const nothing: Codec<undefined> = { preencode() {}, encode() {}, decode: () => undefined };

const maxItems = 2 ** 20;

type Source = Record<'preencode' | 'encode' | 'decode', string>;
type Deferred<T> = Codec<T> & { compile?: () => Codec<T> };

/**
 * A codec made of others gets code of its own, which V8 runs several times faster than one function that serves them
 * all. It is compiled at its first use, since a short-lived client uses few.
 */
function compiled<T>(parts: readonly Deferred<never>[], source: () => Source): Codec<T> {
  let codec: Codec<T> | undefined;
  const compile = (): Codec<T> => {
    if (codec) return codec;
    const { preencode, encode, decode } = source();
    const body = `return { preencode(state, value) {${preencode}}, encode(state, value) {${encode}}, decode(state) {${decode}} };`;
    const make = compileFunction(body, ['uint', ...parts.map((_, index) => `part${index}`)]);
    codec = make(uint, ...parts.map((part) => part.compile?.() ?? part)) as Codec<T>;
    Object.assign(deferred, codec);
    return codec;
  };
  const deferred: Deferred<T> = {
    preencode: (state, value) => compile().preencode(state, value),
    encode: (state, value) => compile().encode(state, value),
    decode: (state) => compile().decode(state),
    compile,
  };
  return deferred;
}

/** `write` gives the code of both passes: `preencode` measures, and `encode` fills in. */
function sourceOf(write: (pass: string) => string, decode: string): Source {
  return { preencode: write('preencode'), encode: write('encode'), decode };
}

export function optional<T>(codec: Codec<T>): Codec<T | undefined> {
  return compiled([codec as Codec<never>], () =>
    sourceOf(
      (pass) =>
        `uint.${pass}(state, value === undefined ? 0 : 1); if (value !== undefined) part0.${pass}(state, value);`,
      'return uint.decode(state) === 1 ? part0.decode(state) : undefined;',
    ),
  );
}

/** Each item must take at least a byte, so that a false length runs out of bytes before it fills memory. */
export function array<T>(codec: Codec<T>): Codec<T[]> {
  return compiled([codec as Codec<never>], () =>
    sourceOf(
      // What could not be read again must not be written.
      (pass) => `if (value.length > ${maxItems}) throw new RangeError('Too many items');
      uint.${pass}(state, value.length); for (const item of value) part0.${pass}(state, item);`,
      `const length = uint.decode(state);
      if (length > Math.min(state.end - state.start, ${maxItems})) throw new RangeError('Too many items');
      const items = new Array(length);
      for (let at = 0; at < length; at++) items[at] = part0.decode(state);
      return items;`,
    ),
  );
}

/** Fields are written in the order given, without names: reordering them changes the format. */
export function struct<T extends object>(fields: { [K in keyof T]-?: Codec<T[K]> }): Codec<T> {
  const each = (write: (name: string, part: string) => string): string =>
    Object.keys(fields)
      .map((name, index) => write(JSON.stringify(name), `part${index}`))
      .join('\n');
  return compiled(Object.values(fields), () =>
    sourceOf(
      (pass) => each((name, part) => `${part}.${pass}(state, value[${name}]);`),
      `return { ${each((name, part) => `${name}: ${part}.decode(state),`)} };`,
    ),
  );
}

/** One of a fixed list, written as its index: new values go at the end. */
export function oneOf<const T>(values: readonly T[]): Codec<T> {
  return {
    preencode: (state, value) => uint.preencode(state, values.indexOf(value)),
    encode: (state, value) => uint.encode(state, values.indexOf(value)),
    decode(state) {
      const index = uint.decode(state);
      if (index >= values.length) throw new RangeError(`Unknown tag ${index}`);
      return values[index] as T;
    },
  };
}

type Variants<T extends { kind: string }> = {
  [V in T as V['kind']]: { [K in Exclude<keyof V, 'kind'>]-?: Codec<V[K]> };
};

/** A union told apart by `kind`, which is written as its index: new kinds go at the end. */
export function union<T extends { kind: string }>(variants: Variants<T>): Codec<T> {
  const entries = Object.entries(variants as Record<string, object>);
  const codecs = entries.map(([kind, fields]) => {
    const tag: Codec<string> = { preencode() {}, encode() {}, decode: () => kind };
    return struct<{ kind: string }>({ kind: tag, ...fields }) as Codec<T>;
  });
  const cases = (write: (kind: string, tag: number) => string): string =>
    entries.map(([kind], tag) => write(JSON.stringify(kind), tag)).join('\n');
  return compiled(codecs as Codec<never>[], () =>
    sourceOf(
      (pass) =>
        `switch (value.kind) { ${cases((kind, tag) => `case ${kind}: uint.${pass}(state, ${tag}); return part${tag}.${pass}(state, value);`)} }`,
      `switch (uint.decode(state)) { ${cases((_, tag) => `case ${tag}: return part${tag}.decode(state);`)} }
      throw new RangeError('Unknown tag');`,
    ),
  );
}

export const peer: Codec<Peer> = struct<Peer>({ id: string, address: string });
