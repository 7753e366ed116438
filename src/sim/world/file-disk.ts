import { WeftnetError } from '../../core/errors.ts';
import type { FileSystem } from '../../core/file-system.ts';
import { MemoryFileSystem, MemoryVolume, readPages, snapshotOf, writePages } from '../../core/memory-file-system.ts';
import type { Life } from './life.ts';

const latencyMs = 0.2;

/** The large files on a machine's disk. */
export class FileDisk extends MemoryVolume {
  /** While set, writing to files fails, however much room there seemed to be. */
  failing = false;

  /** One process's view of it. */
  mount(life: Life): FileSystem {
    return new MemoryFileSystem(this, async (isWriting) => {
      await new Promise<void>((resolve) => life.io(latencyMs, resolve));
      if (isWriting && this.failing) throw new WeftnetError('STORAGE', 'Cannot write: the simulated disk is full.');
    });
  }

  loseUnsynced(): void {
    for (const file of this.files.values()) file.now = snapshotOf(file.synced);
  }

  copyTo(other: FileDisk): void {
    other.files = new Map([...this.files].map(([path, { now, synced }]) => [path, { now: snapshotOf(now), synced }]));
  }

  /** All of a file, if there is one. */
  bytesAt(path: string): Uint8Array | undefined {
    const file = this.files.get(path);
    return file && readPages(file.now, 0, file.now.size);
  }

  /** Flips the bits of one byte. */
  damage(path: string, position: number): void {
    const file = this.files.get(path);
    for (const pages of file ? [file.now, file.synced] : []) {
      writePages(
        pages,
        position,
        readPages(pages, position, 1).map((byte) => ~byte),
      );
    }
  }
}
