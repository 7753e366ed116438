/** Sizes are powers of two and this much more, which is room for the headers around a chunk or a value. */
const slackBytes = 4096;
const smallestBytes = 16 * 1024;
const maxSpareBytes = 24 * 2 ** 20;

interface Spares {
  readonly bySize: Map<number, Buffer[]>;
  bytes: number;
}

/** Held weakly, so that an idle process gets the memory back. */
let spares = new WeakRef<Spares>({ bySize: new Map(), bytes: 0 });

/**
 * Lends a buffer of at least this size, and gives nothing for a small one. V8 answers every few dozen mebibytes of
 * fresh buffers with a full collection of the host's heap, which large values and files would cause all the time.
 */
export function borrowBuffer(size: number): Buffer | undefined {
  if (size < smallestBytes) return undefined;
  const roomy = 2 ** Math.ceil(Math.log2(size - slackBytes)) + slackBytes;
  const kept = spares.deref();
  const spare = kept?.bySize.get(roomy)?.pop();
  if (kept && spare) kept.bytes -= roomy;
  return spare ?? Buffer.allocUnsafeSlow(roomy);
}

/** Nothing may read it afterwards. Not returning one is safe. */
export function returnBuffer(buffer: Buffer): void {
  const kept = spares.deref() ?? { bySize: new Map<number, Buffer[]>(), bytes: 0 };
  if (kept !== spares.deref()) spares = new WeakRef(kept);
  if (kept.bytes + buffer.length > maxSpareBytes) return;
  kept.bytes += buffer.length;
  if (!kept.bySize.get(buffer.length)?.push(buffer)) kept.bySize.set(buffer.length, [buffer]);
}
