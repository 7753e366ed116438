import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { importHandlers } from '../../src/cli/dev/handlers.ts';
import { startClient } from '../support/in-process.ts';
import { Sandbox } from '../support/processes.ts';

let box: Sandbox;
beforeEach(() => {
  box = new Sandbox();
});
afterEach(() => box.close());

const noSettings = { env: { WEFTNET_SECRET: undefined } };
const inBox = (name: string) => join(box.folder, name);
const weftnet = (...args: string[]) => box.run(args, noSettings);

async function dev(...flags: string[]) {
  const run = box.start(['dev', '--json', ...flags], noSettings);
  const [line] = await run.printed(/.*\n/);
  return { run, seeds: JSON.parse(line).seeds };
}

test('commands find the dev mesh with no settings, and its data outlives a kill and a change of size', async () => {
  execFileSync('git', ['init', '--quiet'], { cwd: box.folder });
  writeFileSync(inBox('.gitignore'), 'mine');
  const first = await dev('--nodes', '2');
  await weftnet('put', 'users', 'ada', 'Ada');

  const settings = JSON.parse(readFileSync(inBox('weftnet.json'), 'utf8'));
  expect(settings).toEqual({ secret: expect.any(String), seeds: first.seeds });
  expect(first.run.stdout + first.run.stderr).not.toContain(settings.secret);
  expect(statSync(inBox('weftnet.json')).mode & 0o777).toBe(0o600);
  expect(statSync(inBox('.weftnet-dev')).mode & 0o777).toBe(0o700);
  expect(execFileSync('git', ['status', '--short'], { cwd: box.folder, encoding: 'utf8' })).toBe('?? .gitignore\n');
  expect(existsSync(inBox('weftnet-data'))).toBe(false);

  expect(await weftnet('dev')).toMatchObject({ code: 2, stderr: expect.stringContaining('already running') });
  await first.run.kill('SIGKILL');

  for (const size of [3, 1]) {
    const { run } = await dev('--nodes', String(size));
    expect((await weftnet('get', 'users', 'ada')).stdout).toBe('Ada\n');
    await expect
      .poll(async () => JSON.parse((await weftnet('status', '--json')).stdout).nodes, { timeout: 30_000 })
      .toBe(size);
    expect(await run.kill('SIGINT')).toBe(0);
  }
  expect((await dev()).seeds).toHaveLength(1);
  expect((await weftnet('get', 'users', 'ada')).stdout).toBe('Ada\n');
  expect(readFileSync(inBox('.gitignore'), 'utf8')).toBe('mine\nweftnet.json\n');
});

test('the dev nodes run the handlers of a module, and one without them is refused', async () => {
  writeFileSync(inBox('other.mjs'), 'export const twice = 2;');
  await expect(importHandlers(inBox('other.mjs'))).rejects.toThrow('must export `handlers`');
  // Newer versions of Node load .ts by themselves.
  writeFileSync(inBox('typed.tsx'), 'export const handlers: object = {};');
  expect(await weftnet('dev', '--handlers', 'typed.tsx')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--import tsx'),
  });
  writeFileSync(inBox('handlers.mjs'), 'export const handlers = { twice: (_call, n) => 2 * n };');
  const [banner] = await box.start(['dev', '--handlers', 'handlers.mjs'], noSettings).printed(/.*Ctrl-C/s);
  expect(banner).toMatch(/handlers of handlers\.mjs.*own\(\) jobs/s);
  expect(banner).not.toContain('--handlers');
  const client = await startClient(JSON.parse(readFileSync(inBox('weftnet.json'), 'utf8')));
  expect(await client.call('key', 'twice', 21)).toBe(42);
});

test("somebody's own weftnet.json is left alone", async () => {
  const own = JSON.stringify({ secret: box.secret, seeds: ['127.0.0.1:1'] });
  writeFileSync(inBox('weftnet.json'), own);
  expect(await weftnet('dev')).toMatchObject({ code: 2, stderr: expect.stringContaining('left alone') });
  expect(readFileSync(inBox('weftnet.json'), 'utf8')).toBe(own);
  expect(existsSync(inBox('.weftnet-dev'))).toBe(false);
});
