import { createCipheriv } from 'node:crypto';
import { expect } from 'vitest';
import { chunkBytes } from '../../src/files/manifest.ts';
import { type SimulateOptions, simulate } from '../../src/sim/mesh.ts';

/** Bytes that never repeat, the same for the same seed. */
export function bytesOf(chunks: number, seed = 0) {
  const cipher = createCipheriv('aes-128-ctr', Buffer.alloc(16, seed), Buffer.alloc(16));
  return cipher.update(Buffer.alloc(Math.round(chunks * chunkBytes)));
}

export const same = (a, b) => expect(a && Buffer.compare(a, b)).toBe(0);

/** A simulated mesh, with a view of what lies on its disks. */
export async function fileMesh(options: Partial<SimulateOptions>) {
  const mesh = await simulate({ nodes: 5, seed: 1, tuning: { initialShards: 8, shardsPerNode: 1 }, ...options });
  const indexes = () => Array.from({ length: mesh.size }, (_, index) => index);
  const disk = (ref) => mesh.machine(ref).disk.files;
  const pathOn = (ref, id) => [...disk(ref).files.keys()].find((path) => path.startsWith(`/data/files-1/${id}`));
  const having = (id, kind = '') =>
    indexes().filter((at) => mesh.machine(at).running && pathOn(at, id)?.endsWith(kind));
  let clients = 0;
  return Object.assign(mesh, {
    indexes,
    disk,
    pathOn,
    having,
    pinned: (id) => having(id, '.pinned'),
    addFile: (from, source, more = {}) => mesh.run(from.files.add(source, more)),
    readFile: async (from, id, more = {}) => Buffer.concat(await mesh.run(from.files.read(id, more).toArray())),
    async clientWithDisk(settings = {}) {
      const machine = mesh.world.machine(`10.9.0.${++clients}`);
      return { client: await mesh.client(settings, machine), machine, files: machine.disk.files };
    },
    /** Lets time pass until `look` gives what is expected. */
    async until(look, expected, limitMs = 30_000) {
      const end = mesh.world.now + limitMs;
      while (JSON.stringify(await look()) !== JSON.stringify(expected) && mesh.world.now < end) await mesh.runFor(250);
      expect(await look()).toEqual(expected);
    },
  });
}
