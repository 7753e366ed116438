import { onAbort } from '../core/abort.ts';
import { array, bytes, decode, encode } from '../core/codec.ts';
import { WeftnetError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { timeoutOf, type WaitOptions } from '../core/wait-options.ts';
import { Follower } from './follow.ts';
import { placeOf } from './layout.ts';
import { resultOf } from './outcomes.ts';
import { streamOf } from './stream.ts';
import { type Access, Table } from './table.ts';
import { topicTable } from './tables.ts';
import type { Stream } from './types.ts';
import { decodeValue, encodeValue } from './values.ts';
import { onlyPlace } from './watch.ts';

const batch = array(bytes);

/** The messages of one write. It goes on for as long as any of their senders waits. */
interface Parcel {
  readonly write: AbortController;
  senders: number;
}

interface Message {
  readonly value: Uint8Array;
  /** Set once it is on its way. */
  parcel?: Parcel;
  resolve(): void;
  reject(error: unknown): void;
}

/**
 * Messages pass through the log of their topic's shard and its feed, and are kept nowhere. So they survive a
 * failover, and a retry never repeats one.
 */
export class Topics {
  private readonly table: Table;
  /** A topic is here while one write for it is under way, with the messages that wait for the next. */
  private readonly waiting = new Map<string, Set<Message>>();
  private waitingBytes = 0;

  constructor(access: Access) {
    this.table = new Table(topicTable, access);
  }

  broadcast(topic: string, value: unknown, options: WaitOptions | undefined): Promise<void> {
    const place = placeOf(topic);
    const encoded = encodeValue(value);
    const timeoutMs = timeoutOf(options);
    const signal = options?.signal;
    signal?.throwIfAborted();
    if (this.waitingBytes > limits.maxQueuedBytes) {
      throw new WeftnetError('OVERLOADED', 'Too many broadcasts are waiting to be sent. Await some of them.');
    }
    const queue = this.waiting.get(place) ?? new Set();
    return new Promise((resolve, reject) => {
      const timer = this.table.access.runtime.tasks.after(timeoutMs, () =>
        giveUp(new WeftnetError('UNAVAILABLE', `The broadcast could not be sent within ${timeoutMs} ms.`)),
      );
      const unlisten = signal && onAbort(signal, () => giveUp(signal.reason));
      const stopWaiting = (): void => {
        timer.cancel();
        unlisten?.();
      };
      const giveUp = (reason: unknown): void => {
        stopWaiting();
        this.giveUp(queue, message, reason);
      };
      const message: Message = {
        value: encoded,
        resolve() {
          stopWaiting();
          resolve();
        },
        reject(error) {
          stopWaiting();
          reject(error);
        },
      };
      this.waitingBytes += sizeOf(message);
      queue.add(message);
      if (!this.waiting.has(place)) void this.send(place, queue);
    });
  }

  async subscribe<T>(topic: string, options: WaitOptions | undefined): Promise<Stream<T>> {
    const range = onlyPlace(placeOf(topic));
    timeoutOf(options);
    const follower = new Follower(this.table, '', options?.signal);
    await follower.open([range], options);
    async function* all(): AsyncGenerator<T, undefined> {
      for (let changes = await follower.next(); changes; changes = await follower.next()) {
        for (const { value } of changes) {
          for (const message of value ? decode(batch, value) : [])
            if (!follower.isClosed) yield decodeValue(message) as T;
        }
      }
    }
    return streamOf(follower, all());
  }

  /** One write at a time for each topic keeps a sender's messages in order through retries. */
  private async send(place: string, queue: Set<Message>): Promise<void> {
    this.waiting.set(place, queue);
    while (queue.size > 0) {
      const parcel: Parcel = { write: new AbortController(), senders: 0 };
      const messages: Message[] = [];
      let size = 0;
      for (const message of queue) {
        if (size >= limits.pageBytes) break;
        queue.delete(message);
        message.parcel = parcel;
        parcel.senders = messages.push(message);
        size += sizeOf(message);
      }
      const values = messages.map(({ value }) => value);
      const options = { signal: parcel.write.signal, timeoutMs: Number.POSITIVE_INFINITY };
      await this.table.write(place, { kind: 'broadcast', value: encode(batch, values) }, options, resultOf).then(
        () => messages.map((message) => message.resolve()),
        (error: unknown) => messages.map((message) => message.reject(error)),
      );
      this.waitingBytes -= size;
    }
    this.waiting.delete(place);
  }

  private giveUp(queue: Set<Message>, message: Message, cause: unknown): void {
    const { parcel } = message;
    if (!parcel) {
      queue.delete(message);
      this.waitingBytes -= sizeOf(message);
      message.reject(cause);
    } else if (--parcel.senders === 0) parcel.write.abort(cause);
    else
      message.reject(
        new WeftnetError('OUTCOME_UNKNOWN', 'The broadcast is on its way, and may yet arrive.', { cause }),
      );
  }
}

function sizeOf({ value }: Message): number {
  return value.length + 200;
}
