import type { Runtime } from '../../core/tasks.ts';
import type { Copy } from '../holding/copy.ts';
import { chunkCount, type Manifest } from '../manifest.ts';

const tickMs = 1000;
/** Between two passes over one file, so that a node with few files is idle. */
const restMs = 60_000;

interface Pass {
  next: number;
  left: number;
  readonly startsAt: number;
}

/** Finds damage that no reader meets: it checks one chunk a second, and the copies take turns. */
export class Scrubber {
  /** The copy whose turn is next comes first. */
  private readonly passes = new Map<Copy, Pass>();
  /** A large file's manifest is larger than its chunks. */
  private manifest: Manifest | undefined;

  constructor(private readonly runtime: Runtime) {}

  start(): void {
    this.runtime.tasks.every(tickMs, () => this.tick());
  }

  /** A pass begins anywhere, or a node that restarts daily would never reach the end of a large file. */
  track(copy: Copy): void {
    const { clock, random } = this.runtime;
    const left = chunkCount(copy.size);
    this.passes.set(copy, { next: Math.floor(random.fraction() * left), left, startsAt: clock.now() + restMs });
  }

  forget(copy: Copy): void {
    this.passes.delete(copy);
  }

  private tick(): Promise<void> | undefined {
    const now = this.runtime.clock.now();
    for (const [copy, pass] of this.passes) {
      if (pass.startsAt > now) continue;
      this.passes.delete(copy);
      if (--pass.left > 0) this.passes.set(copy, pass);
      else this.track(copy);
      return this.check(copy, pass.next++ % chunkCount(copy.size), pass.left <= 0);
    }
    return undefined;
  }

  /** The copy itself reports what is wrong. */
  private async check(copy: Copy, index: number, isLast: boolean): Promise<void> {
    if (isLast || this.manifest?.id !== copy.id) this.manifest = await copy.readManifest();
    if (this.manifest && copy.has(index)) await copy.readVerified(this.manifest, index);
  }
}
