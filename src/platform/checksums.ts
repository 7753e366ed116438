import { crc32 } from 'node:zlib';
import { quickHash } from '../core/ids.ts';

// LevelDB checks its own checksums only when asked to, and its binding never asks. Each value therefore ends with a
// CRC-32 of itself that starts from a hash of its key.
export const checksumBytes = 4;

/** Gives a part of `room`. */
export function sealed(key: string, value: Uint8Array, room: Buffer): Buffer {
  room.set(value);
  return room.subarray(0, room.writeUInt32LE(crc32(value, quickHash(key)), value.length));
}

export function unsealed(key: string, stored: Buffer): Buffer {
  const value = stored.subarray(0, Math.max(0, stored.length - checksumBytes));
  if (stored.length >= checksumBytes && stored.readUInt32LE(value.length) === crc32(value, quickHash(key)))
    return value;
  throw new Error('stored bytes have been damaged. If other nodes hold copies, move this folder away');
}
