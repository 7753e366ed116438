import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { realFileSystem } from '../../src/platform/file-system.ts';
import { World } from '../../src/sim/world/world.ts';
import { runScript, scratchFolder } from './sides.ts';

const text = (bytes) => Buffer.from(bytes).toString();
const sides = {
  real: (story) => story(realFileSystem, `${scratchFolder()}/files`),
  simulated(story) {
    const world = new World({ seed: 1 });
    return world.run(story(world.machine('a').boot().fileSystem, '/files'));
  },
};

describe.each(Object.entries(sides))('%s', (_, run) => {
  test('what is written anywhere is read back, with zeros in the gaps and less at the end', () =>
    run(async (fs, folder) => {
      expect(await fs.list(folder)).toEqual([]);
      const file = await fs.open(`${folder}/a`);
      await file.write(65_534, Buffer.from('tail'));
      await file.write(0, Buffer.from('head'));
      expect([file.size, text(await file.read(2, 4)), text(await file.read(65_535, 9))]).toEqual([0, 'ad\0\0', 'ail']);
      expect(await file.read(70_000, 1)).toHaveLength(0);
      await file.close();
      const { size, bytes } = await fs.contents(`${folder}/a`);
      expect([size, Buffer.concat(await Readable.from(bytes()).toArray()).length]).toEqual([65_538, 65_538]);
      expect(await fs.freeBytes(folder)).toBeGreaterThan(0);
    }));

  test('moving replaces the target, and is refused once the old name has gone to another file', () =>
    run(async (fs, folder) => {
      await fs.list(folder);
      const [a, twin, b] = [await fs.open(`${folder}/a`), await fs.open(`${folder}/a`), await fs.open(`${folder}/b`)];
      await a.write(0, Buffer.from('a'));
      await a.sync();
      expect([await a.moveTo(`${folder}/b`), await fs.list(folder)]).toEqual([true, ['b']]);
      expect([await twin.moveTo(`${folder}/c`), await b.moveTo(`${folder}/c`)]).toEqual([false, false]);
      const moved = await fs.open(`${folder}/b`);
      expect([moved.size, text(await moved.read(0, 9))]).toEqual([1, 'a']);
      await Promise.all([a, twin, b, moved].map((file) => file.close()));
      const replaceable = await Promise.all(
        [folder, `${folder}/b`, `${folder}/new`].map((path) => fs.isReplaceable(path)),
      );
      expect(replaceable).toEqual([false, true, true]);
      for (const name of ['b', 'b']) await fs.remove(`${folder}/${name}`);
      await expect(fs.contents(`${folder}/b`)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
    }));
});

test('a simulated power cut loses what was not synced', async () => {
  const world = new World({ seed: 1 });
  const machine = world.machine('a');
  const file = await world.run(machine.boot().fileSystem.open('/a'));
  await world.run(
    file
      .write(0, Buffer.from('kept'))
      .then(() => file.sync())
      .then(() => file.write(2, Buffer.from('lost'))),
  );
  machine.crash({ powerCut: true });
  expect(text(machine.disk.files.bytesAt('/a'))).toBe('kept');
});

test('a real disk that takes no more is a STORAGE error that says so', async () => {
  const script = `
    import { realFileSystem } from 'src/platform/file-system.ts';
    const file = await realFileSystem.open(${JSON.stringify(`${scratchFolder()}/a`)});
    await file.write(0, Buffer.alloc(2 ** 22)).catch(({ code, message }) => console.log(code, message));`;
  expect(await runScript(script, { shell: 'ulimit -f 2000' })).toMatch(/^STORAGE .* the disk is full/);
});
