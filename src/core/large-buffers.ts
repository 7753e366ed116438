/** Room for a file's chunk in its frame. */
const bufferBytes = 516 * 1024;
const maxSpare = 32;

/** Held weakly, so that an idle process gets the memory back. */
let spares = new WeakRef<Buffer[]>([]);

/**
 * Lends a buffer of about half a mebibyte, and gives nothing for any other size. V8 answers every 64 MiB of fresh
 * buffers with a full collection of the host's heap, which a node that serves a large file would cause all the time.
 */
export function borrowBuffer(size: number): Buffer | undefined {
  if (size > bufferBytes || 2 * size < bufferBytes) return undefined;
  return spares.deref()?.pop() ?? Buffer.allocUnsafeSlow(bufferBytes);
}

/** Nothing may read it afterwards. Not returning one is safe. */
export function returnBuffer(buffer: Buffer): void {
  const list = spares.deref() ?? [];
  if (list.length < maxSpare) list.push(buffer);
  if (list !== spares.deref()) spares = new WeakRef(list);
}
