// A table is blocks, each followed by its compression and its checksum, and a footer that locates two indexes: one of
// the filter's block, and one of the blocks of data.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { uncompress } from 'snappyjs';
import { checksumOf, Fields } from './encoding.ts';

const footerBytes = 48;
const magic = 0xdb4775248b80fb57n;
const snappy = 1;
/** About a millisecond's work, after which the host gets its event loop back. */
const bytesPerTurn = 2 ** 20;

/** Throws unless every block matches its checksum. */
export async function checkTable(table: Buffer): Promise<void> {
  if (table.readBigUInt64LE(table.length - 8) !== magic) throw new Error('its end is missing');
  const footer = new Fields(table.subarray(-footerBytes));
  let checkedBytes = 0;
  for (const { bytes, compression } of [nextBlock(table, footer), nextBlock(table, footer)]) {
    for (const entries = entriesOf(compression === snappy ? uncompress(bytes) : bytes); !entries.isDone; ) {
      const [_sharedBytes, keyBytes, _valueBytes] = [entries.varint(), entries.varint(), entries.varint()];
      entries.skip(keyBytes);
      checkedBytes += nextBlock(table, entries).bytes.length;
      if (checkedBytes < bytesPerTurn) continue;
      checkedBytes = 0;
      await nextTurn();
    }
  }
}

/** The block whose offset and size are the next two fields. */
function nextBlock(table: Buffer, fields: Fields): { bytes: Buffer; compression: number } {
  const start = fields.varint();
  const end = start + fields.varint();
  if (checksumOf(table.subarray(start, end + 1)) === table.readUInt32LE(end + 1))
    return { bytes: table.subarray(start, end), compression: table.readUInt8(end) };
  throw new Error(`the block at byte ${start} does not match its checksum`);
}

/** A block ends with a list of offsets and their count, in four bytes each. */
function entriesOf(block: Buffer): Fields {
  return new Fields(block.subarray(0, -4 * (1 + block.readUInt32LE(block.length - 4))));
}
