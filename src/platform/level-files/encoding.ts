import crc32c from 'crc-32/crc32c.js';

/** CRC-32C, masked as LevelDB stores it. */
export function checksumOf(bytes: Uint8Array): number {
  const crc = crc32c.buf(bytes);
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
}

/** Reads LevelDB's numbers and byte strings in turn. Reading past the end throws. */
export class Fields {
  private at = 0;

  constructor(private readonly bytes: Buffer) {}

  get isDone(): boolean {
    return this.at >= this.bytes.length;
  }

  varint(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.bytes.readUInt8(this.at++);
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  skip(length = this.varint()): void {
    this.at += length;
  }
}
