import { createReadStream, type Stats } from 'node:fs';
import { stat } from 'node:fs/promises';
import { badInput, unreadable } from '../exit.ts';
import type { OnProgress } from '../progress.ts';
import { decode, type ReadFlags } from '../text.ts';
import { jsonReader } from './json-reader.ts';
import type { Row, RowReader } from './row.ts';
import { tableReader } from './table-reader.ts';

const headChars = 256 * 1024;
const jsonName = /\.(json|jsonl|ndjson)$/i;
const jsonStart = /^\s*(\{\s*"|\[\s*[{\]])/;

async function statOf(path: string): Promise<Stats> {
  const stats = await stat(path).catch((error: unknown) => Promise.reject(unreadable(path, error)));
  if (stats.isDirectory()) throw badInput(`${path} is a folder. Name a CSV, TSV, JSON or JSON Lines file.`);
  if (!stats.isFile())
    throw badInput(`${path} cannot be read twice, to check it and then to store it. Save it to a file.`);
  return stats;
}

async function* textOf(
  path: string,
  encoding: string | undefined,
  onRead?: (bytes: number) => void,
): AsyncGenerator<string> {
  const bytes = createReadStream(path);
  try {
    for await (const text of decode(bytes, 'The file', encoding)) {
      onRead?.(bytes.bytesRead);
      yield text;
    }
  } catch (error) {
    throw unreadable(path, error);
  } finally {
    bytes.destroy();
  }
}

/** A CSV, TSV, JSON or JSON Lines file, read as a stream as often as needed. */
export class RowFile {
  private constructor(
    readonly path: string,
    readonly reader: RowReader,
    private readonly stats: Stats,
    private readonly encoding: string | undefined,
  ) {}

  static async open(path: string, keys: readonly string[], { encoding, longNumbers }: ReadFlags): Promise<RowFile> {
    const stats = await statOf(path);
    let head = '';
    for await (const text of textOf(path, encoding)) {
      head += text;
      if (head.length >= headChars) break;
    }
    if (head.trim() === '') throw badInput(`${path} is empty.`);
    const isJson = jsonName.test(path) || jsonStart.test(head);
    return new RowFile(
      path,
      isJson ? jsonReader(head, longNumbers) : tableReader(head, keys, longNumbers),
      stats,
      encoding,
    );
  }

  rows(onProgress?: OnProgress): AsyncIterable<Row> {
    return this.reader.rows(textOf(this.path, this.encoding, (bytes) => onProgress?.(bytes, this.stats.size)));
  }

  async hasChanged(): Promise<boolean> {
    const { size, mtimeMs } = await statOf(this.path);
    return size !== this.stats.size || mtimeMs !== this.stats.mtimeMs;
  }
}
