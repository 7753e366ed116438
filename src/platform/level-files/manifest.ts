import { Fields } from './encoding.ts';
import { readLog } from './log.ts';

const tags = { comparator: 1, logNumber: 2, compactPointer: 5, deletedFile: 6, newFile: 7 } as const;

export interface LiveFiles {
  /** The logs from this number on hold writes that no table has yet. It is 0 before there is any. */
  firstLog: number;
  readonly tables: Set<number>;
}

/** Any other file is a leftover, which a crash may have left half written. */
export function liveFilesIn(manifest: Buffer): LiveFiles {
  const live: LiveFiles = { firstLog: 0, tables: new Set() };
  for (const edit of readLog(manifest).writes) {
    for (const fields = new Fields(edit); !fields.isDone; ) {
      const tag = fields.varint();
      // Every tag is followed by a number: a length, a level, or a counter.
      const number = fields.varint();
      if (tag === tags.comparator) fields.skip(number);
      else if (tag === tags.logNumber) live.firstLog = number;
      else if (tag === tags.compactPointer) fields.skip();
      else if (tag === tags.deletedFile) live.tables.delete(fields.varint());
      else if (tag === tags.newFile) live.tables.add(readNewFile(fields));
    }
  }
  return live;
}

/** Its number is followed by its size, its least key and its greatest. */
function readNewFile(fields: Fields): number {
  const number = fields.varint();
  fields.varint();
  fields.skip();
  fields.skip();
  return number;
}
