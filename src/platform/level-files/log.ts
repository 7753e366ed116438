// A log, like the manifest, is blocks of 32 KiB. Each write is one or more fragments, of which none crosses a block:
// a checksum in four bytes, a length in two, a type, and the payload.
import { checksumOf } from './encoding.ts';

const blockBytes = 32_768;
const headerBytes = 7;
const types = { whole: 1, first: 2, middle: 3, last: 4 } as const;

interface Fragment {
  readonly begins: boolean;
  readonly ends: boolean;
  readonly payload: Buffer;
}

function fragmentAt(log: Buffer, at: number): Fragment | undefined {
  const type = log[at + headerBytes - 1] ?? 0;
  if (type < types.whole || type > types.last) return undefined;
  const end = at + headerBytes + log.readUInt16LE(at + 4);
  if (end > Math.min(log.length, at - (at % blockBytes) + blockBytes)) return undefined;
  if (checksumOf(log.subarray(at + headerBytes - 1, end)) !== log.readUInt32LE(at)) return undefined;
  const payload = log.subarray(at + headerBytes, end);
  return { begins: type <= types.first, ends: type === types.whole || type === types.last, payload };
}

/**
 * The writes that are whole, and whether the last was torn, as by a crash. Each write is synced before the next
 * begins, so a flaw in front of a later write is no tear, and throws.
 */
export function readLog(log: Buffer): { writes: Buffer[]; isTorn: boolean } {
  const writes: Buffer[] = [];
  let parts: Buffer[] = [];
  let at = 0;
  for (let fragment = fragmentAt(log, at); fragment; fragment = fragmentAt(log, at)) {
    if (fragment.begins !== (parts.length === 0)) throw new Error(`a write is incomplete at byte ${at}`);
    parts.push(fragment.payload);
    if (fragment.ends) {
      writes.push(Buffer.concat(parts));
      parts = [];
    }
    at += headerBytes + fragment.payload.length;
    const room = blockBytes - (at % blockBytes);
    if (room < headerBytes) at += room;
  }
  for (let later = at + 1; later < log.length; later++) {
    if (fragmentAt(log, later)?.begins) throw new Error(`the write at byte ${at} does not match its checksum`);
  }
  return { writes, isTorn: at < log.length || parts.length > 0 };
}
