import { bytes, optional, struct, uint } from '../core/codec.ts';
import { limits } from '../core/limits.ts';
import type { Connection, ConnectionSink } from '../core/ports.ts';
import type { Tasks } from '../core/tasks.ts';
import type { Link } from './link.ts';
import { type Notice, notice } from './messages.ts';

/** Without data, it closes the tunnel. */
export const carrying = notice(
  2,
  'tunnel.data',
  struct<{ channel: number; data: Uint8Array | undefined }>({ channel: uint, data: optional(bytes) }),
);
/** Lets the other end send this many bytes more. */
export const taken = notice(
  4,
  'tunnel.taken',
  struct<{ channel: number; bytes: number }>({ channel: uint, bytes: uint }),
  'control',
);

/** What a tunnel may have under way, so that it never fills the link that it shares with others. */
const windowBytes = 4 * limits.pageBytes;
/** A writer that heeds `write` stays below this, with a largest frame and as much again that cannot wait. */
const maxUnsentBytes = 3 * limits.maxFrameBytes;
/** Only a hello is sent before the far side answers. */
const maxEarlyBytes = 4096;

/** A connection carried inside a link. */
export class Tunnel implements Connection {
  readonly localHost = '';
  private sink: ConnectionSink | undefined;
  private early: Buffer = Buffer.alloc(0);
  private ended = false;
  private readonly unsent: Uint8Array[] = [];
  private unsentBytes = 0;
  private roomBytes = windowBytes;
  private owedBytes = 0;
  private isPaused = false;

  constructor(
    private readonly link: Link,
    private readonly channel: number,
    private readonly tasks: Tasks,
    private readonly forget: () => void,
  ) {}

  attach(sink: ConnectionSink): void {
    this.sink = sink;
    const { early, ended } = this;
    if (early.length > 0) this.tasks.soon(() => sink.data(early));
    if (ended) this.tasks.soon(() => sink.closed());
  }

  write(data: Uint8Array): boolean {
    if (this.ended) return true;
    for (let at = 0; at < data.length; at += limits.pageBytes)
      this.unsent.push(data.subarray(at, at + limits.pageBytes));
    this.unsentBytes += data.length;
    this.sendWhatFits();
    if (this.unsentBytes > maxUnsentBytes) this.end();
    return this.unsent.length === 0;
  }

  close(): void {
    if (this.ended) return;
    this.sink = undefined;
    this.roomBytes += windowBytes;
    this.sendWhatFits();
    this.end();
  }

  /** What arrives is still delivered, but the other end gets no room for more until `resume`. */
  pause(): void {
    this.isPaused = true;
  }

  resume(): void {
    this.isPaused = false;
    this.giveRoom();
  }

  receive(data: Uint8Array | undefined): void {
    if (!data) {
      this.ended = true;
      this.forget();
      this.sink?.closed();
      return;
    }
    this.owedBytes += data.length;
    if (this.sink) this.sink.data(data as Buffer);
    else if (this.early.length + data.length > maxEarlyBytes) this.close();
    else this.early = Buffer.concat([this.early, data]);
    this.giveRoom();
  }

  credit(bytes: number): void {
    const owesDrain = this.unsent.length > 0;
    this.roomBytes += bytes;
    this.sendWhatFits();
    if (owesDrain && this.unsent.length === 0) this.sink?.drain();
  }

  private sendWhatFits(): void {
    while (this.roomBytes > 0 && !this.ended) {
      const data = this.unsent.shift();
      if (!data) return;
      this.unsentBytes -= data.length;
      this.roomBytes -= data.length;
      this.tell(carrying, { channel: this.channel, data });
    }
  }

  private giveRoom(): void {
    if (this.isPaused || this.ended || this.owedBytes < limits.pageBytes) return;
    this.tell(taken, { channel: this.channel, bytes: this.owedBytes });
    this.owedBytes = 0;
  }

  private end(): void {
    if (this.ended) return;
    this.link.notify(carrying, { channel: this.channel, data: undefined });
    this.receive(undefined);
  }

  /** A stream with a hole is worthless, and so is the news of its end if that is dropped too. */
  private tell<Body>(message: Notice<Body>, body: Body): void {
    if (!this.link.notify(message, body)) this.link.close();
  }
}
