import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { Sandbox } from '../support/processes.ts';

let box: Sandbox;
let temporary: string;
beforeEach(() => {
  box = new Sandbox();
  temporary = join(box.folder, 'tmp');
  mkdirSync(temporary);
});
afterEach(() => box.close());

/** The demo's nodes have its folder on their command lines. */
function nodeProcesses() {
  const lines = execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' }).split('\n');
  return lines.filter((line) => line.includes(temporary));
}

const leftovers = () => [...nodeProcesses(), ...readdirSync(temporary)];

test("the demo survives its crash and cleans up, whatever the user's own settings", async () => {
  writeFileSync(join(box.folder, 'weftnet.json'), 'not JSON');
  writeFileSync(join(box.folder, 'rows.csv'), `id,n\n${Array.from({ length: 500 }, (_, id) => `${id},x`).join('\n')}`);
  const env = { TMPDIR: temporary, WEFTNET_SECRET: 'short', WEFTNET_EXPECT: '99' };
  const { code, stdout, stderr } = await box.run(['demo', 'rows.csv', '--key', 'id', '--json'], { env });
  expect(code, stderr).toBe(0);
  const outcome = JSON.parse(stdout);
  expect(outcome).toMatchObject({
    rows: 500,
    equal: 500,
    fileBytes: Math.min(2 ** 25, statSync(process.execPath).size),
  });
  expect(outcome.scanned).toEqual(['323', '324', '325']);
  expect(new Set(outcome.pids).size).toBe(5);
  expect(outcome.pids).toContain(outcome.killedPid);
  expect(leftovers()).toEqual([]);
});

test('Ctrl-C leaves nothing behind', async () => {
  const run = box.start(['demo'], { env: { TMPDIR: temporary } });
  await run.printed(new RegExp(`Stored ${Intl.supportedValuesOf('timeZone').length} time zones`));
  expect(await run.kill('SIGINT')).toBe(130);
  expect(leftovers()).toEqual([]);
});

test('nodes do not outlive a demo that is killed', async () => {
  const run = box.start(['demo'], { env: { TMPDIR: temporary } });
  await expect.poll(nodeProcesses, { timeout: 30_000 }).toHaveLength(5);
  await run.kill('SIGKILL');
  await expect.poll(leftovers, { timeout: 30_000 }).toEqual([]);
});
