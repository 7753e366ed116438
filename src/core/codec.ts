import { compileFunction } from 'node:vm';
import type { Encoder } from 'compact-encoding';
import * as c from 'compact-encoding';
import type { Peer } from './ids.ts';

export type Codec<T> = Encoder<T>;
export type Decoded<C> = C extends Codec<infer T> ? T : never;

export const { array, bool, decode, encode, int, string, uint } = c;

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

export function optional<T>(codec: Codec<T>): Codec<T | undefined> {
  return {
    preencode(state, value) {
      state.end++;
      if (value !== undefined) codec.preencode(state, value);
    },
    encode(state, value) {
      bool.encode(state, value !== undefined);
      if (value !== undefined) codec.encode(state, value);
    },
    decode: (state) => (bool.decode(state) ? codec.decode(state) : undefined),
  };
}

/**
 * Fields are written in the order given, without names: reordering them changes the format. Each struct is compiled
 * to code of its own, which V8 runs several times faster than one loop over the fields of all of them.
 */
export function struct<T extends object>(fields: { [K in keyof T]-?: Codec<T[K]> }): Codec<T> {
  const names = Object.keys(fields).map((name) => JSON.stringify(name));
  const each = (write: (name: string, codec: string) => string): string =>
    names.map((name, index) => write(name, `codec${index}`)).join('\n');
  const source = `return {
    preencode(state, value) { ${each((name, codec) => `${codec}.preencode(state, value[${name}]);`)} },
    encode(state, value) { ${each((name, codec) => `${codec}.encode(state, value[${name}]);`)} },
    decode: (state) => ({ ${each((name, codec) => `${name}: ${codec}.decode(state),`)} }),
  };`;
  const parameters = names.map((_, index) => `codec${index}`);
  return compileFunction(source, parameters)(...Object.values(fields));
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
  const tags = new Map(entries.map(([kind], tag) => [kind, tag]));
  return {
    preencode(state, value) {
      state.end++;
      codecs[tags.get(value.kind) as number]?.preencode(state, value);
    },
    encode(state, value) {
      const tag = tags.get(value.kind) as number;
      c.uint8.encode(state, tag);
      codecs[tag]?.encode(state, value);
    },
    decode(state) {
      const tag = c.uint8.decode(state);
      const codec = codecs[tag];
      if (!codec) throw new RangeError(`Unknown tag ${tag}`);
      return codec.decode(state);
    },
  };
}

export const peer: Codec<Peer> = struct<Peer>({ id: string, address: string });
