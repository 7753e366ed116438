import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';

export interface Loaded<Exports> {
  readonly exports: Exports;
  /** Saves what has been compiled so far for the next run, unless this one had that already. */
  keep(): void;
}

/** A cache only saves time, so a folder that is missing, read-only or full is no failure. */
function ifPossible<T>(access: () => T): T | undefined {
  try {
    return access();
  } catch {
    return undefined;
  }
}

/**
 * Runs a CommonJS bundle with the bytecode that an earlier run for the same `use` left. V8 trusts a cache blindly, so
 * it lies beside the bundle, where only those who could change the code can write.
 */
export function loadCached<Exports>(path: string, use: string): Loaded<Exports> {
  const source = readFileSync(path, 'utf8');
  // V8 checks its own version and flags, but of the source only the length. The build ends the source with its hash.
  const hash = source.slice(source.lastIndexOf(' ') + 1);
  const cachePath = join(
    dirname(path),
    'cache',
    [use, hash, process.version, process.platform, process.arch].join('-'),
  );
  const cachedData = ifPossible(() => readFileSync(cachePath));
  const script = new Script(source, { filename: path, cachedData });
  const save = (): void => {
    // Nor does V8 check for damage, so a cache gets its name only once it is whole and on disk.
    const draft = `${cachePath}.${process.pid}`;
    mkdirSync(dirname(cachePath), { recursive: true, mode: 0o755 });
    writeFileSync(draft, script.createCachedData(), { flag: 'wx', mode: 0o644, flush: true });
    renameSync(draft, cachePath);
  };
  return {
    exports: script.runInThisContext()(require, {}),
    keep: () => (cachedData && !script.cachedDataRejected) || ifPossible(save),
  };
}
