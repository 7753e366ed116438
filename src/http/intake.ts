import { WeftnetError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import type { Exchange } from './exchange.ts';

export const maxHeldBytes = 128 * 2 ** 20;

/** The bodies that are in memory on their way to becoming records. */
export class Intake {
  private heldBytes = 0;

  /** The body counts as held until `use` has ended. */
  async withBody(exchange: Exchange, use: (body: Buffer) => Promise<void>): Promise<void> {
    requireValueSize(Number(exchange.incoming.headers['content-length'] ?? 0));
    const chunks: Buffer[] = [];
    let size = 0;
    try {
      for await (const chunk of exchange.body()) {
        size += chunk.length;
        this.heldBytes += chunk.length;
        requireValueSize(size);
        if (this.heldBytes > maxHeldBytes)
          throw new WeftnetError('OVERLOADED', 'Too many values are arriving at once.');
        chunks.push(chunk);
      }
      await use(Buffer.concat(chunks.splice(0)));
    } finally {
      this.heldBytes -= size;
    }
  }
}

function requireValueSize(size: number): void {
  if (size <= limits.maxValueBytes) return;
  const message = `A value holds up to ${limits.maxValueBytes / 2 ** 20} MiB. Send more than that to /v1/files.`;
  throw new WeftnetError('TOO_LARGE', message);
}
