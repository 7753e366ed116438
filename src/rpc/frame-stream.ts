import { type Codec, uint } from '../core/codec.ts';
import { limits } from '../core/limits.ts';
import type { Connection, ConnectionSink, Timer } from '../core/ports.ts';
import type { Runtime } from '../core/tasks.ts';
import { LaneQueue, maxChunkBytes } from './lane-queue.ts';
import type { Lane } from './messages.ts';

// A frame is its length in four bytes, then its kind, a request number, a message id and the body.
const lengthBytes = 4;
/** The longest that a frame waits for company. */
const maxHoldMs = 2;
/** Control frames ignore congestion, so a peer that asks for them and never reads is cut off here. */
const maxForcedBytes = 8 * 2 ** 20;

/** The unread part of one frame. */
export interface Cursor {
  start: number;
  end: number;
  buffer: Buffer;
}

export interface FrameSink {
  /** Throwing means that the frame is malformed, and closes the connection. */
  frame(kind: number, request: number, message: number, body: Cursor): void;
  /** Bytes arrived; `midFrame` if they did not end one. */
  heard(midFrame: boolean): void;
  closed(): void;
}

const noBytes = Buffer.alloc(0);
const lanesByPriority = ['control', 'normal', 'bulk'] as const;

/** Cuts a connection into frames. All that is sent in one turn of the event loop leaves in one write. */
export class FrameStream implements ConnectionSink {
  queuedBytes = 0;
  private readonly lanes: Partial<Record<Lane, LaneQueue>> = {};
  private readonly out: Cursor = { start: 0, end: 0, buffer: noBytes };
  private flushing = false;
  private holding: Timer | undefined;
  private congested = false;
  private forcedBytes = 0;
  private ended = false;
  private partial: Buffer[] = [];
  private partialBytes = 0;
  private wantedBytes = 0;

  constructor(
    private readonly connection: Connection,
    private readonly runtime: Runtime,
    public sink: FrameSink,
  ) {
    connection.attach(this);
  }

  get isClosed(): boolean {
    return this.ended;
  }

  /** False, with nothing sent, if the frame is too large. */
  send<T>(lane: Lane, kind: number, request: number, message: number, codec: Codec<T>, body: T): boolean {
    const fits = this.queue(lane, kind, request, message, codec, body);
    this.flushSoon();
    return fits;
  }

  /** As `send`, but it leaves only at the next `flushSoon` or `flushLater`. */
  queue<T>(lane: Lane, kind: number, request: number, message: number, codec: Codec<T>, body: T): boolean {
    if (this.ended) return true;
    const { out } = this;
    out.end = 1;
    uint.preencode(out, request);
    uint.preencode(out, message);
    codec.preencode(out, body);
    const size = out.end;
    if (size > limits.maxFrameBytes) return false;
    this.lanes[lane] ??= new LaneQueue();
    this.lanes[lane].reserve(lengthBytes + size, out);
    out.start = out.buffer.writeUInt32LE(size, out.start);
    out.buffer[out.start++] = kind;
    uint.encode(out, request);
    uint.encode(out, message);
    codec.encode(out, body);
    this.queuedBytes += lengthBytes + size;
    return true;
  }

  flushSoon(): void {
    if (this.flushing || this.ended) return;
    this.flushing = true;
    this.runtime.clock.soon(this.flush);
  }

  flushLater(): void {
    if (this.queuedBytes >= maxChunkBytes) this.flushSoon();
    else if (!this.flushing) this.holding ??= this.runtime.clock.after(maxHoldMs, this.flush);
  }

  /** Sends what `flushLater` has held back, with whatever else this turn brings. */
  stopWaiting(): void {
    if (this.holding) this.flushSoon();
  }

  close(): void {
    if (this.ended) return;
    this.flush();
    this.ended = true;
    this.connection.close();
    this.sink.closed();
  }

  data(bytes: Buffer): void {
    try {
      let rest = bytes;
      while (this.partialBytes > 0 && rest.length > 0 && !this.ended) rest = this.continueFrame(rest);
      if (rest.length > 0) this.readFrames(rest);
    } catch (error) {
      this.runtime.logger.warn({ err: error }, 'Closed a connection that sent a malformed frame');
      this.close();
    }
    if (!this.ended) this.sink.heard(this.partialBytes > 0);
  }

  drain(): void {
    this.congested = false;
    this.forcedBytes = 0;
    this.flush();
  }

  closed(): void {
    if (this.ended) return;
    this.ended = true;
    this.sink.closed();
  }

  /** Copies only what belongs to the frame that was cut, and gives the rest. */
  private continueFrame(bytes: Buffer): Buffer {
    const taken = bytes.subarray(0, this.wantedBytes - this.partialBytes);
    this.partial.push(taken);
    this.partialBytes += taken.length;
    if (this.partialBytes === this.wantedBytes) this.readFrames(Buffer.concat(this.partial, this.partialBytes));
    return bytes.subarray(taken.length);
  }

  private readFrames(buffer: Buffer): void {
    const cursor: Cursor = { start: 0, end: 0, buffer };
    let at = 0;
    this.wantedBytes = lengthBytes;
    while (buffer.length - at >= lengthBytes && !this.ended) {
      const size = buffer.readUInt32LE(at);
      if (size > limits.maxFrameBytes) throw new RangeError(`A frame of ${size} bytes is too large`);
      if (buffer.length - at < lengthBytes + size) {
        this.wantedBytes = lengthBytes + size;
        break;
      }
      cursor.start = at + lengthBytes;
      at = cursor.start + size;
      cursor.end = at;
      this.sink.frame(uint.decode(cursor), uint.decode(cursor), uint.decode(cursor), cursor);
    }
    this.partialBytes = buffer.length - at;
    this.partial = this.partialBytes > 0 ? [buffer.subarray(at)] : [];
  }

  private readonly flush = (): void => {
    this.flushing = false;
    this.holding?.cancel();
    this.holding = undefined;
    this.out.buffer = noBytes;
    for (const lane of lanesByPriority) {
      const queue = this.lanes[lane];
      if (!queue || (this.congested && lane !== 'control')) continue;
      queue.seal();
      while (!this.ended && (!this.congested || lane === 'control')) {
        const chunk = queue.full.shift();
        if (!chunk) break;
        this.queuedBytes -= chunk.bytes.length;
        if (this.congested) this.forcedBytes += chunk.bytes.length;
        if (!this.connection.write(chunk.bytes, chunk.onDone)) this.congested = true;
      }
    }
    if (this.forcedBytes <= maxForcedBytes) return;
    this.forcedBytes = 0;
    this.close();
  };
}
