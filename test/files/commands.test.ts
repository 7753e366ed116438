import { lstatSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { sizeBytes, transferText } from '../../src/cli/bytes.ts';
import { Sandbox } from '../support/processes.ts';
import { bytesOf, same } from './mesh.ts';

const box = new Sandbox();
const at = (name) => join(box.folder, name);
const bytes = bytesOf(5.5);
beforeAll(() => box.serve(3, ['--file-quota', '10MB']));
afterAll(() => box.close());

test('a file is added, listed, fetched past a full disk and a dead holder, and removed', async () => {
  writeFileSync(at('in.bin'), bytes);
  const id = (await box.run(['add', 'in.bin'])).stdout.trim();
  const [piped, listed] = await Promise.all([box.run(['add', '-', '--json'], { input: bytes }), box.run(['files'])]);
  expect(JSON.parse(piped.stdout)).toEqual({ id, size: bytes.length });
  expect(listed.stdout).toContain(`${id}  2.88 MB  3 of 3`);

  const full = await box.run(['fetch', id, 'out.bin'], { maxFileBlocks: 1024 });
  expect([full.code, full.stderr]).toEqual([3, expect.stringContaining('the disk is full')]);
  expect(readdirSync(box.folder)).not.toContain('out.bin');
  await box.nodes[0].kill();
  const [toFile, toPipe] = await Promise.all([box.run(['fetch', id, 'out.bin']), box.run(['fetch', id, '-'])]);
  expect([toFile.code, toPipe.code]).toEqual([0, 0]);
  same(readFileSync(at('out.bin')), bytes);
  same(toPipe.bytes, bytes);

  expect((await box.run(['remove', id])).code).toBe(0);
  await box.nodes[0].restart();
  const stored = () => box.nodes.flatMap(({ dataDir }) => readdirSync(join(dataDir, 'files-1')));
  await expect.poll(stored, { timeout: 30_000 }).toEqual([]);
});

test('bad input gets a clear error and the right exit code', async () => {
  const id = 'a'.repeat(64);
  writeFileSync(at('large.bin'), bytesOf(21));
  symlinkSync('large.bin', at('link'));
  const cases = [
    [['fetch', id, 'x'], 1, 'no file with the id'],
    [['remove', id], 1, 'no file with the id'],
    [['fetch', '../x', 'x'], 2, '64 lower-case'],
    [['fetch', id, 'link'], 2, 'a link'],
    [['add', 'missing.bin'], 2, 'no such file'],
    [['add', '.'], 2, 'it is a folder'],
    [['add', 'large.bin'], 3, 'No node has room'],
  ];
  const runs = await Promise.all(cases.map(([args]) => box.run(args)));
  expect(runs.map(({ code, stderr }) => [code, stderr])).toEqual(
    cases.map(([, code, text]) => [code, expect.stringContaining(text)]),
  );
  expect(lstatSync(at('link')).isSymbolicLink()).toBe(true);
});

test('progress shows the rate and the time left, and sizes are read in both kinds of unit', () => {
  expect(transferText(120e6, 999.9e6, 40e6)).toBe('120 MB of 1.00 GB, 40.0 MB/s, 22 s left');
  expect(transferText(512, undefined, 0)).toBe('512 B, 0 B/s');
  expect(['7', '1.5kB', '2GiB'].map(sizeBytes)).toEqual([7, 1500, 2 ** 31]);
  expect(() => sizeBytes('lots')).toThrow('such as');
});
