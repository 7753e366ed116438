import { crc32 } from 'node:zlib';

// LevelDB checks its own checksums only when asked to, and its binding never asks. Each value therefore ends with a
// CRC-32 of its key and itself.
const checksumBytes = 4;

export function sealed(key: string, value: Uint8Array): Buffer {
  const stored = Buffer.allocUnsafe(value.length + checksumBytes);
  stored.set(value);
  stored.writeUInt32LE(crc32(value, crc32(key)), value.length);
  return stored;
}

export function unsealed(key: string, stored: Buffer): Buffer {
  const value = stored.subarray(0, Math.max(0, stored.length - checksumBytes));
  if (stored.length >= checksumBytes && stored.readUInt32LE(value.length) === crc32(value, crc32(key))) return value;
  throw new Error('stored bytes have been damaged. If other nodes hold copies, move this folder away');
}
