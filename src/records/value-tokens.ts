import { types } from 'node:util';
import { Token, Type } from 'cborg';
import { WeftnetError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';

/** Arrays and objects inside one another. The bound keeps every reader's recursion shallow. */
export const maxValueDepth = 128;

/** Registered CBOR tags (RFC 8949 and RFC 8746). A byte string without a tag is a `Buffer`. */
export const tags = { epochSeconds: 1, uint8Array: 64 } as const;

/** A token weighs far more than the byte that it may stand for, so more are kept only once the value is known to fit. */
const tokensOnTrust = 65_536;

const allowed = 'Use JSON data, which may also hold Uint8Array and Date.';

/** Checks a value, and lists its CBOR items in order. */
export function tokensOf(value: unknown): Token[] {
  const { tokens } = new Walk(value, tokensOnTrust);
  return tokens.length < tokensOnTrust ? tokens : new Walk(value, Number.POSITIVE_INFINITY).tokens;
}

export function tooLarge(): WeftnetError {
  const limit = `${limits.maxValueBytes / 2 ** 20} MiB`;
  return new WeftnetError('TOO_LARGE', `The value is larger than ${limit}. Split it over several keys.`);
}

/** What is listed is what was checked, even if a getter answers differently each time. */
class Walk {
  readonly tokens: Token[] = [];
  private readonly ancestors: object[] = [];
  private readonly path: (string | number)[] = [];
  /** A low estimate of the size, which ends the walk early on a graph that shared references blow up. */
  private leastBytes = 0;

  constructor(
    value: unknown,
    private readonly maxTokens: number,
  ) {
    this.value(value);
  }

  private value(value: unknown): void {
    if (typeof value === 'string') this.string(value, 'is');
    else if (typeof value === 'number') this.number(value);
    else if (typeof value === 'boolean') this.emit(value ? Type.true : Type.false, value);
    else if (value === null) this.emit(Type.null, null);
    else if (typeof value !== 'object') this.refuse(`is ${value === undefined ? '' : 'a '}${typeof value}. ${allowed}`);
    else if (isPlainObject(value)) this.object(value);
    else if (Array.isArray(value) && isDirectly(value, Array)) this.array(value);
    else if (Buffer.isBuffer(value)) this.bytes(value);
    else if (types.isUint8Array(value) && isDirectly(value, Uint8Array)) this.uint8Array(value);
    else if (types.isDate(value) && isDirectly(value, Date)) this.date(value);
    else this.refuse(`is ${describeInstance(value)}. ${allowed}`);
  }

  private string(text: string, role: 'is' | 'has as its key'): void {
    this.spend(text.length);
    if (!text.isWellFormed()) {
      this.refuse(`${role} a string with a lone surrogate, which UTF-8 cannot hold. Call toWellFormed() on it.`);
    }
    this.emit(Type.string, text);
  }

  private number(number: number): void {
    if (!Number.isFinite(number)) this.refuse(`is ${number}. Use a finite number, or null.`);
    if (!Number.isSafeInteger(number) || Object.is(number, -0)) this.emit(Type.float, number);
    else this.emit(number < 0 ? Type.negint : Type.uint, number);
  }

  private bytes(bytes: Uint8Array): void {
    this.spend(bytes.length);
    this.emit(Type.bytes, bytes);
  }

  private uint8Array(bytes: Uint8Array): void {
    this.emit(Type.tag, tags.uint8Array);
    this.bytes(bytes);
  }

  private date(date: Date): void {
    const timeMs = date.getTime();
    if (Number.isNaN(timeMs)) this.refuse('is an invalid Date. Use a valid one, or null.');
    this.emit(Type.tag, tags.epochSeconds);
    this.number(timeMs / 1000);
  }

  private array(array: unknown[]): void {
    const { length } = array;
    const depth = this.enter(array, length);
    this.emit(Type.array, length);
    for (let index = 0; index < length; index++) {
      this.path[depth] = index;
      const item = array[index];
      if (item === undefined) this.refuse(`is ${index in array ? 'undefined' : 'a hole'}. Use null in an array.`);
      this.value(item);
    }
    this.ancestors.pop();
  }

  private object(object: Record<string, unknown>): void {
    const keys = Object.keys(object);
    const depth = this.enter(object, keys.length);
    const head = this.emit(Type.map, 0);
    for (const key of keys) {
      const item = object[key];
      if (item === undefined) continue;
      head.value++;
      this.path[depth] = key;
      this.string(key, 'has as its key');
      this.value(item);
    }
    this.ancestors.pop();
  }

  private enter(container: object, items: number): number {
    const depth = this.ancestors.length;
    if (this.ancestors.includes(container)) this.refuse('refers back to an object that holds it. Break the cycle.');
    if (depth === maxValueDepth) this.refuse(`is nested more than ${maxValueDepth} levels deep. Flatten the value.`);
    this.spend(items);
    this.ancestors.push(container);
    return depth;
  }

  private spend(bytes: number): void {
    this.leastBytes += bytes;
    if (this.leastBytes > limits.maxValueBytes) throw tooLarge();
  }

  private emit(type: Type, value: unknown): Token {
    const token = new Token(type, value);
    if (this.tokens.length < this.maxTokens) this.tokens.push(token);
    return token;
  }

  private refuse(problem: string): never {
    const path = this.path.slice(0, this.ancestors.length).map(describeStep).join('');
    throw new WeftnetError('INVALID_ARGUMENT', `value${path} ${problem}`);
  }
}

/** Judged by shape, since a `vm` context, such as Jest gives each test, has an `Object.prototype` of its own. */
function isPlainObject(value: object): value is Record<string, unknown> {
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) return true;
  return Object.getPrototypeOf(prototype) === null && Object.keys(prototype).length === 0;
}

/** False for a subclass, which would come back as something else. The name stands for the class in another realm. */
function isDirectly(value: object, builtIn: { name: string }): boolean {
  return value.constructor === builtIn || value.constructor?.name === builtIn.name;
}

function describeInstance(value: object): string {
  const name = Object.getPrototypeOf(value).constructor?.name;
  return name && name !== 'Object' ? `an instance of ${name}` : 'an object with a prototype of its own';
}

function describeStep(step: string | number): string {
  if (typeof step === 'number') return `[${step}]`;
  const shown = step.length > 64 ? `${step.slice(0, 64)}…` : step;
  return /^[A-Za-z_$][\w$]*$/.test(shown) ? `.${shown}` : `[${JSON.stringify(shown)}]`;
}
