import { array, bytes, decode, encode } from '../core/codec.ts';
import { Deadline } from '../core/deadline.ts';
import { WeftnetError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { timeoutOf, type WaitOptions } from '../core/wait-options.ts';
import { Follower, streamOf } from './follow.ts';
import { placeOf } from './keys.ts';
import { resultOf } from './outcomes.ts';
import { type Access, Table } from './table.ts';
import { topicTable } from './tables.ts';
import type { Stream } from './types.ts';
import { decodeValue, encodeValue } from './values.ts';
import { onlyPlace } from './watch.ts';

const batch = array(bytes);

interface Message {
  readonly value: Uint8Array;
  readonly deadline: Deadline;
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
  private readonly waiting = new Map<string, Message[]>();
  private waitingBytes = 0;

  constructor(access: Access) {
    this.table = new Table(topicTable, access);
  }

  broadcast(topic: string, value: unknown, options: WaitOptions | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const place = placeOf(topic);
      const message = {
        value: encodeValue(value),
        deadline: new Deadline(this.table.access.runtime, options),
        resolve,
        reject,
      };
      if (this.waitingBytes > limits.maxQueuedBytes) {
        throw new WeftnetError('OVERLOADED', 'Too many broadcasts are waiting to be sent. Await some of them.');
      }
      this.waitingBytes += sizeOf(message);
      const queue = this.waiting.get(place);
      if (queue) queue.push(message);
      else void this.send(place, [message]);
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
  private async send(place: string, queue: Message[]): Promise<void> {
    this.waiting.set(place, queue);
    while (queue[0]) {
      // The first message's limits stand for its batch, so only messages with the same signal go together.
      const { deadline } = queue[0];
      let size = 0;
      const cut = queue.findIndex((message, at) => {
        const isApart = at > 0 && (size >= limits.pageBytes || message.deadline.signal !== deadline.signal);
        if (!isApart) size += sizeOf(message);
        return isApart;
      });
      const messages = queue.splice(0, cut < 0 ? queue.length : cut);
      const value = encode(
        batch,
        messages.map((message) => message.value),
      );
      await this.table.write(place, { kind: 'broadcast', value }, deadline, resultOf).then(
        () => messages.map((message) => message.resolve()),
        (error: unknown) => messages.map((message) => message.reject(error)),
      );
      this.waitingBytes -= size;
    }
    this.waiting.delete(place);
  }
}

function sizeOf({ value }: Message): number {
  return value.length + 200;
}
