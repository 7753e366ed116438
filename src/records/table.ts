import { decode, encode } from '../core/codec.ts';
import type { Runtime } from '../core/tasks.ts';
import type { WaitOptions } from '../core/wait-options.ts';
import type { Outcome } from '../shards/machine.ts';
import type { Range } from '../shards/range.ts';
import type { Addressed, ShardMethod } from '../shards/routing/protocol.ts';
import type { Router } from '../shards/routing/router.ts';
import { type Command, command, getMethod, type ScanPage, scanMethod, storedRecord } from './protocol.ts';
import type { Entry } from './types.ts';
import { decodeValue } from './values.ts';

/** What the data API needs from its node or client. */
export interface Access {
  readonly runtime: Runtime;
  readonly router: Router;
  /** Runs a call unless the node is closing, and turns what it throws into a rejection. */
  readonly gate: <T>(call: () => Promise<T>) => Promise<T>;
  /** Has `close` wait for a call that runs the user's code between its requests. */
  readonly hold: <T>(call: Promise<T>) => Promise<T>;
  /** Aborts as the node closes, which ends watches. */
  readonly closing: AbortSignal;
  /** Ranges that this node's watches follow. Each keeps one request waiting. */
  cursors: number;
}

/** One table's requests, in terms of places and encoded values. */
export class Table {
  constructor(
    readonly name: string,
    readonly access: Access,
  ) {}

  write<R>(
    place: string,
    write: Command | Uint8Array,
    options: WaitOptions | undefined,
    finish: (outcome: Outcome) => R,
  ): Promise<R> {
    return this.access.router.write(
      place,
      write instanceof Uint8Array ? write : encode(command, write),
      options,
      finish,
    );
  }

  get<R>(
    place: string,
    fence: number | undefined,
    options: WaitOptions | undefined,
    finish: (record?: Uint8Array) => R,
  ): Promise<R> {
    const request = { shard: 0, place, table: this.name, fence };
    return this.access.router.read(
      getMethod,
      request,
      options,
      finish,
      fence === undefined ? undefined : 'fenced read',
    );
  }

  page(
    { start, end }: Range,
    prefix: string,
    withValues: boolean,
    options: WaitOptions | undefined,
  ): Promise<ScanPage> {
    return this.ask(scanMethod, { shard: 0, place: start, table: this.name, end, prefix, withValues }, options);
  }

  ask<Body extends Addressed, Answer>(
    method: ShardMethod<Body, Answer>,
    body: Body,
    options: WaitOptions | undefined,
  ): Promise<Answer> {
    return this.access.router.read(method, body, options, (answer) => answer);
  }
}

export function valueIn<T>(record?: Uint8Array): T | undefined {
  return record && (decodeValue(decode(storedRecord, record).value) as T);
}

export function entryOf<T>(key: string, record: Uint8Array): Entry<T> {
  const { version, expiresAt, value } = decode(storedRecord, record);
  return { key, value: decodeValue(value) as T, version, expiresAt: expiresAt || undefined };
}
