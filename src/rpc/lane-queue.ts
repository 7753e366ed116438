import { borrowBuffer, returnBuffer } from '../core/large-buffers.ts';
import type { Cursor } from './frame-stream.ts';

export const maxChunkBytes = 64 * 1024;

/** The frames of one lane, encoded straight into the buffers that the connection will get. */
export class LaneQueue {
  readonly full: { bytes: Buffer; onDone: (() => void) | undefined }[] = [];
  private borrowed: Buffer | undefined;
  private open: Buffer | undefined;
  private used = 0;
  private usualBytes = 128;

  /** Points the cursor at room for `size` bytes. */
  reserve(size: number, cursor: Cursor): void {
    if (this.used > 0 && this.used + size > maxChunkBytes) this.seal();
    const needed = this.used + size;
    if (!this.open || needed > this.open.length) {
      const roomy = Math.min(maxChunkBytes, Math.max(this.usualBytes, 2 * needed));
      const outgrown = this.borrowed;
      this.borrowed = borrowBuffer(Math.max(needed, roomy));
      const larger = this.borrowed ?? Buffer.allocUnsafe(Math.max(needed, roomy));
      this.open?.copy(larger, 0, 0, this.used);
      if (outgrown) returnBuffer(outgrown);
      this.open = larger;
    }
    cursor.buffer = this.open;
    cursor.start = this.used;
    this.used = needed;
  }

  seal(): void {
    if (!this.open) return;
    const { borrowed } = this;
    this.full.push({ bytes: this.open.subarray(0, this.used), onDone: borrowed && (() => returnBuffer(borrowed)) });
    this.borrowed = undefined;
    this.usualBytes = this.used + (this.used >> 1);
    this.open = undefined;
    this.used = 0;
  }
}
