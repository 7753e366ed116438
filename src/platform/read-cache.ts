/** About what an entry takes beyond its own bytes. */
const entryOverheadBytes = 250;

/**
 * Recently read values, within a number of bytes. It keeps two generations and drops the older one whole, so a hit
 * costs one lookup and no bookkeeping.
 */
export class ReadCache {
  private recent = new Map<string, Uint8Array>();
  private older = new Map<string, Uint8Array>();
  private recentBytes = 0;

  constructor(private readonly maxBytes: number) {}

  get(key: string): Uint8Array | undefined {
    const recent = this.recent.get(key);
    if (recent) return recent;
    const older = this.older.get(key);
    if (older) this.set(key, older);
    return older;
  }

  set(key: string, value: Uint8Array): void {
    this.recent.set(key, value);
    this.recentBytes += key.length + value.length + entryOverheadBytes;
    if (2 * this.recentBytes <= this.maxBytes) return;
    this.older = this.recent;
    this.recent = new Map();
    this.recentBytes = 0;
  }

  delete(key: string): void {
    if (this.recent.size > 0) this.recent.delete(key);
    if (this.older.size > 0) this.older.delete(key);
  }
}
