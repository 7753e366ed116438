import type { Socket } from 'node:net';
import type { Connection, ConnectionSink } from '../core/ports.ts';

/** Node's own mark is 16 KiB, at which every large write would wait a turn of the event loop. */
const highWaterBytes = 256 * 1024;
/** How long a closing connection may hold the process open for a peer that does not read. */
const lingerMs = 1000;

/** Node would read megabytes from one socket before it turns to the next, on which a heartbeat may be waiting. */
const readSliceMs = 5;
/** Counted across pieces, since TLS gives one for each write of the sender, however many are waiting. */
const bytesBetweenLooks = 2048;

export class SocketConnection implements Connection {
  readonly localHost: string;
  private sink: ConnectionSink | undefined;
  private open = true;
  private owesDrain = false;
  private unlookedBytes = 0;
  private sliceEndsAt: number | undefined;

  constructor(readonly socket: Socket) {
    this.localHost = (socket.localAddress ?? '').replace(/^::ffff:(?=\d+\.)/, '');
    socket.on('error', () => socket.destroy());
  }

  attach(sink: ConnectionSink): void {
    const { socket } = this;
    if (!this.open) return;
    this.sink = sink;
    const ended = (): void => {
      const { sink } = this;
      this.release();
      socket.destroy();
      sink?.closed();
    };
    socket.on('data', (bytes: Buffer) => {
      this.unlookedBytes += bytes.length;
      if (this.unlookedBytes < bytesBetweenLooks) this.sink?.data(bytes);
      else this.readInSlice(bytes);
    });
    socket.on('drain', () => {
      if (!this.owesDrain) return;
      this.owesDrain = false;
      this.sink?.drain();
    });
    socket.on('end', ended).on('close', ended);
    if (socket.destroyed) process.nextTick(ended);
  }

  write(bytes: Uint8Array, onDone?: () => void): boolean {
    const { socket } = this;
    if (!this.open || !socket.writable) return true;
    if (!socket.write(bytes, onDone && ((error) => error || onDone())) && socket.writableLength > highWaterBytes)
      this.owesDrain = true;
    return !this.owesDrain;
  }

  close(): void {
    const { socket } = this;
    if (!this.open) return;
    this.release();
    if (socket.destroyed) return;
    const timer = setTimeout(() => socket.destroy(), lingerMs);
    socket.once('close', () => clearTimeout(timer));
    // Closing with bytes unread would send a reset, which can overtake what was written.
    socket.resume().end();
  }

  private readInSlice(bytes: Buffer): void {
    this.unlookedBytes = 0;
    if (this.sliceEndsAt === undefined) {
      this.sliceEndsAt = performance.now() + readSliceMs;
      setImmediate(() => {
        this.sliceEndsAt = undefined;
        this.socket.resume();
      });
    }
    this.sink?.data(bytes);
    if (this.open && performance.now() > this.sliceEndsAt) this.socket.pause();
  }

  private release(): void {
    this.open = false;
    this.sink = undefined;
  }
}
