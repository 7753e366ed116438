import { deepStrictEqual } from 'node:assert';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { limits } from '../src/core/limits.ts';
import { maxValueDepth } from '../src/records/value-tokens.ts';
import { decodeValue, encodeValue } from '../src/records/values.ts';

const roundTrip = (value) => decodeValue(encodeValue(value));
const failure = (code, text = '') => expect.objectContaining({ code, message: expect.stringContaining(text) });
const nest = (levels, wrap, core = 0) => Array.from({ length: levels }).reduce(wrap, core);

describe('a value comes back as what it was', () => {
  test('whatever it holds', () => {
    const text = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.string({ minLength: 250, maxLength: 260 }).map((rest) => `\ufeff${rest}`),
      fc.constantFrom('__proto__', 'constructor', 'toJSON', 'hasOwnProperty', 'length', '0'),
    );
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 5 },
        fc.constantFrom(null, true, false, -0),
        fc.maxSafeInteger(),
        fc.double({ noNaN: true, noDefaultInfinity: true }),
        text,
        fc.date({ noInvalidDate: true }),
        fc.uint8Array(),
        fc.uint8Array().map((bytes) => Buffer.from(bytes)),
        fc.array(tie('value')),
        fc.array(fc.tuple(text, tie('value'))).map(Object.fromEntries),
      ),
    }));
    const survives = fc.property(value, (original) => {
      const copy = roundTrip(original);
      deepStrictEqual(copy, original);
      expect(JSON.stringify(copy), 'the order of keys').toBe(JSON.stringify(original));
    });
    fc.assert(survives, { seed: 1, numRuns: 1000 });
  });

  test('to the millisecond, in any year', () => {
    for (const start of [-8.64e15, -4.4e15, -500, 2 ** 32 * 1000 - 500, 4.4e15, 8.64e15 - 999]) {
      const dates = Array.from({ length: 1000 }, (_, ms) => new Date(start + ms));
      deepStrictEqual(roundTrip(dates), dates);
    }
  });

  test('with keys that mean something to JavaScript kept as data', () => {
    const json = '{"__proto__":{"admin":true},"constructor":{"name":"Date"},"toJSON":1}';
    const copy = roundTrip(JSON.parse(json));
    expect(JSON.stringify(copy)).toBe(json);
    expect(Object.getPrototypeOf(copy)).toBe(Object.prototype);
  });

  test('less its undefined properties', () => {
    expect(roundTrip({ a: undefined, b: [{ c: undefined }] })).toStrictEqual({ b: [{}] });
  });

  test('as ordinary objects, if it had no prototype or came from another realm', () => {
    const foreign = runInNewContext('({ list: [{}], at: new Date(5), bytes: Uint8Array.of(1) })');
    deepStrictEqual(roundTrip(foreign), { list: [{}], at: new Date(5), bytes: Uint8Array.of(1) });
    deepStrictEqual(roundTrip(Object.assign(Object.create(null), { a: 1 })), { a: 1 });
  });

  test('with an object that it holds twice as two objects', () => {
    const shared = { n: 1 };
    const [first, second] = roundTrip([shared, shared]);
    expect(first).toEqual(second);
    expect(first).not.toBe(second);
  });

  test('when it has very many items, or is nested to the limit', () => {
    const wide = Object.fromEntries(Array.from({ length: 70_000 }, (_, n) => [`k${n}`, n]));
    const deep = nest(maxValueDepth, (inner) => [inner]);
    deepStrictEqual(roundTrip(wide), wide);
    deepStrictEqual(roundTrip(deep), deep);
  });

  test('when a getter encodes another value meanwhile', () => {
    const value = {
      before: 'a',
      get inner() {
        return roundTrip(['b']);
      },
    };
    expect(roundTrip(value)).toEqual({ before: 'a', inner: ['b'] });
  });
});

describe('the stored format never changes', () => {
  test.each([
    [null, 'f6'],
    [[true, false], '82f5f4'],
    [[23, 1000, -1000], '83171903e83903e7'],
    [Number.MAX_SAFE_INTEGER, '1b001fffffffffffff'],
    [2 ** 53, 'fb4340000000000000'],
    [1.5, 'fb3ff8000000000000'],
    [-0, 'fb8000000000000000'],
    ['aü😀', '6761c3bcf09f9880'],
    [{ b: 1, a: [] }, 'a2616201616180'],
    [Buffer.of(1, 2), '420102'],
    [Uint8Array.of(1, 2), 'd840420102'],
    [new Date('2013-03-21T20:04:00Z'), 'c11a514b67b0'],
    [new Date('2013-03-21T20:04:00.500Z'), 'c1fb41d452d9ec200000'],
    [new Date(-1000), 'c120'],
  ])('%o is %s', (value, hex) => {
    expect(Buffer.from(encodeValue(value)).toString('hex')).toBe(hex);
    deepStrictEqual(decodeValue(Buffer.from(hex, 'hex')), value);
  });

  test.each(['', '8201', '0101', 'ff', 'c24101'])('the damaged or unknown bytes "%s" are an error', (hex) => {
    expect(() => decodeValue(Buffer.from(hex, 'hex'))).toThrow(failure('INVALID_ARGUMENT', 'not a value'));
  });
});

describe('nothing shares memory', () => {
  test.each([1, 100, 100_000])('%i encoded bytes outlast later calls and changes to the input', (size) => {
    const input = Buffer.alloc(size, 1);
    const bytes = encodeValue(input);
    input.fill(2);
    for (let calls = 0; calls < 100; calls++) encodeValue(input);
    deepStrictEqual(decodeValue(bytes), Buffer.alloc(size, 1));
  });

  test.each([0, 10, 100])('a decoded array of %i bytes has a buffer to itself', (size) => {
    const encoded = encodeValue([Buffer.alloc(size), new Uint8Array(size)]);
    const sources = [encoded, Buffer.from(encoded)];
    const arrays = sources.flatMap(decodeValue);
    expect(new Set([...sources, ...arrays].map((array) => array.buffer)).size).toBe(6);
    expect(arrays.map((array) => array.buffer.byteLength)).toEqual([size, size, size, size]);
  });
});

describe('anything else is refused, with its path', () => {
  class Point {}
  class Stack extends Array {}
  class Birthday extends Date {}
  const cycle = { payload: Buffer.alloc(3 * 2 ** 20), list: [] };
  cycle.list.push(cycle);

  test.each([
    ['value is undefined', undefined],
    ['value.a[1].b is NaN', { a: [{ deeper: [1] }, { b: Number.NaN }] }],
    ['value["a b"] is -Infinity', { 'a b': Number.NEGATIVE_INFINITY }],
    ['value.n is a bigint', { n: 1n }],
    ['value.toJSON is a function', { toJSON: () => 1 }],
    ['value[0] is a symbol', [Symbol('s')]],
    ['value[1] is undefined', [0, undefined]],
    ['value[0] is a hole', new Array(1)],
    ['value.at is an invalid Date', { at: new Date(Number.NaN) }],
    ['value is an instance of Map', new Map()],
    ['value is an instance of Set', runInNewContext('new Set()')],
    ['value is an instance of Point', new Point()],
    ['value is an instance of Stack', new Stack()],
    ['value is an instance of Birthday', new Birthday()],
    ['value is an instance of Uint16Array', new Uint16Array(1)],
    ['value is an instance of ArrayBuffer', new ArrayBuffer(1)],
    ['value is an instance of String', Object('boxed')],
    ['value is an object with a prototype', Object.create({ inherited: 1 })],
    ['value.s is a string with a lone surrogate', { s: '😀'.slice(1) }],
    ['value["\\ud83d"] has as its key a string with a lone surrogate', { '\ud83d': 1 }],
    ['value.list[0] refers back', cycle],
    ['[0] is nested more than 128 levels', nest(maxValueDepth + 1, (inner) => [inner])],
  ])('%s', (message, value) => {
    expect(() => encodeValue(value)).toThrow(failure('INVALID_ARGUMENT', message));
  });
});

describe('the size limit', () => {
  test.each([
    ['string', (size) => 'x'.repeat(size)],
    ['Buffer', (size) => Buffer.alloc(size, 7)],
    ['Uint8Array', (size) => new Uint8Array(size).fill(7)],
  ])('lets a %s of 4 MiB in, and not a byte more', (_, make) => {
    deepStrictEqual(roundTrip(make(limits.maxValueBytes)), make(limits.maxValueBytes));
    expect(() => encodeValue(make(limits.maxValueBytes + 1))).toThrow(failure('TOO_LARGE', '4 MiB'));
  });

  test.each([
    ['text by its UTF-8 bytes', () => '€'.repeat(limits.maxValueBytes / 2)],
    ['arrays each time that they are shared', () => nest(60, (inner) => [inner, inner])],
    ['objects each time that they are shared', () => nest(60, (inner) => ({ a: inner, b: inner }))],
    ['a vast sparse array by its length', () => new Array(2 ** 32 - 1)],
  ])('counts %s', (_, make) => {
    expect(() => encodeValue(make())).toThrow(failure('TOO_LARGE'));
  });
});
