import { createHash, randomBytes } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

const MiB = 2 ** 20;
const fileBytes = 256 * MiB;

/** Random bytes, so that no system gains by compressing them. */
export async function writeLargeFile(site) {
  const path = join(site.folder('source'), 'large.bin');
  function* pieces() {
    for (let written = 0; written < fileBytes; written += MiB) yield randomBytes(MiB);
  }
  await writeFile(path, pieces(), { flush: true });
  return path;
}

async function digestOf(path) {
  const hash = createHash('sha256');
  for await (const bytes of createReadStream(path, { highWaterMark: MiB })) hash.update(bytes);
  return hash.digest('hex');
}

/** A round is one fetch into an empty folder. Setting the client up, and comparing the result, are off the clock. */
export const fetchFile = {
  unit: 'MB/s',
  async prepare({ source, prepareFetch }) {
    const expected = await digestOf(source);
    return async () => {
      const folder = await mkdtemp(join(dirname(source), '../fetched-'));
      const { fetch, close } = await prepareFetch(folder);
      const start = performance.now();
      const path = await fetch();
      const elapsedMs = performance.now() - start;
      await close?.();
      if ((await digestOf(path)) !== expected) throw new Error('The fetched file differs from its source.');
      await rm(folder, { recursive: true });
      return fileBytes / 1000 / elapsedMs;
    };
  },
};
