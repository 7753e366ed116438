import { WeftnetError } from './errors.ts';
import type { FileContents, FileSystem, OpenFile } from './file-system.ts';

const pageBytes = 64 * 1024;

/** Pages are replaced and never altered, so a snapshot shares them. */
export interface Pages {
  size: number;
  readonly pages: Map<number, Uint8Array>;
}

export interface MemoryFile {
  now: Pages;
  /** As of the last sync. */
  synced: Pages;
}

export function snapshotOf({ size, pages }: Pages): Pages {
  return { size, pages: new Map(pages) };
}

export function readPages({ size, pages }: Pages, position: number, length: number): Uint8Array {
  const bytes = Buffer.alloc(Math.max(0, Math.min(length, size - position)));
  for (const { page, offset, from, to } of spans(position, bytes.length)) {
    bytes.set(pages.get(page)?.subarray(offset, offset + to - from) ?? [], from);
  }
  return bytes;
}

export function writePages(file: Pages, position: number, bytes: Uint8Array): void {
  for (const { page, offset, from, to } of spans(position, bytes.length)) {
    const old = file.pages.get(page) ?? [];
    const fresh = new Uint8Array(Math.max(old.length, offset + to - from));
    fresh.set(old);
    fresh.set(bytes.subarray(from, to), offset);
    file.pages.set(page, fresh);
    file.size = Math.max(file.size, position + to);
  }
}

function* spans(position: number, length: number): Generator<Record<'page' | 'offset' | 'from' | 'to', number>> {
  for (let from = 0; from < length; ) {
    const offset = (position + from) % pageBytes;
    const to = Math.min(length, from + pageBytes - offset);
    yield { page: Math.floor((position + from) / pageBytes), offset, from, to };
    from = to;
  }
}

/** Files by path, on a disk or in a process's memory. */
export class MemoryVolume {
  files = new Map<string, MemoryFile>();
  capacityBytes = 2 ** 30;

  get usedBytes(): number {
    return [...this.files.values()].reduce((sum, { now }) => sum + now.size, 0);
  }
}

/** Where a node with `dataDir: null` keeps its copies. `turn` is awaited before each operation takes effect. */
export class MemoryFileSystem implements FileSystem {
  constructor(
    private readonly volume: MemoryVolume,
    private readonly turn: (isWriting: boolean) => Promise<void>,
  ) {}

  async open(path: string): Promise<OpenFile> {
    const { volume, turn } = this;
    await turn(false);
    const empty: Pages = { size: 0, pages: new Map() };
    const file = volume.files.get(path) ?? { now: snapshotOf(empty), synced: empty };
    volume.files.set(path, file);
    let name = path;
    return {
      size: file.now.size,
      read: (position, length) => turn(false).then(() => readPages(file.now, position, length)),
      write: (position, bytes) => turn(true).then(() => writePages(file.now, position, bytes)),
      async sync() {
        const written = snapshotOf(file.now);
        await turn(true);
        file.synced = written;
      },
      async moveTo(target) {
        await turn(false);
        if (volume.files.get(name) !== file) return false;
        volume.files.delete(name);
        volume.files.set(target, file);
        name = target;
        return true;
      },
      close: async () => {},
    };
  }

  async contents(path: string): Promise<FileContents> {
    const { turn } = this;
    await turn(false);
    const file = this.volume.files.get(path);
    if (!file) throw new WeftnetError('INVALID_ARGUMENT', `Cannot read ${path}: there is no such file or folder.`);
    return {
      size: file.now.size,
      async *bytes() {
        for (let at = 0; at < file.now.size; at += pageBytes) {
          await turn(false);
          yield readPages(file.now, at, pageBytes);
        }
      },
    };
  }

  async isReplaceable(path: string): Promise<boolean> {
    return (await this.list(path)).length === 0;
  }

  async remove(path: string): Promise<void> {
    await this.turn(false);
    this.volume.files.delete(path);
  }

  async list(folder: string): Promise<string[]> {
    await this.turn(false);
    const paths = [...this.volume.files.keys()].filter((path) => path.startsWith(`${folder}/`));
    return paths.map((path) => path.slice(folder.length + 1));
  }

  async freeBytes(): Promise<number> {
    return Math.max(0, this.volume.capacityBytes - this.volume.usedBytes);
  }
}
