import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { Sandbox } from '../support/processes.ts';

let box: Sandbox;
beforeEach(() => {
  box = new Sandbox();
});
afterEach(() => box.close());

test('an experiment prints one object, and writes a page that needs nothing else', async () => {
  const flags = ['--nodes', '30', '--lookups', '50', '--seed', '3', '--json', '--report', 'paths.html'];
  const { code, stdout, stderr } = await box.run(['sim', 'chord-paths', ...flags]);
  expect(code, stderr).toBe(0);
  const fields = JSON.parse(stdout);
  expect(fields).toMatchObject({ experiment: 'chord-paths', seed: 3, nodes: 30, wrong: 0 });
  const page = readFileSync(join(box.folder, 'paths.html'), 'utf8');
  expect(page.match(/<svg/g)).toHaveLength(2);
  expect(page).toContain(`<td>${fields.meanHops}</td>`);
  expect(page).not.toMatch(/<script|src=|href=/);
});

test.each([
  [['chord-paths', '--nodes', '1'], '--nodes 1: Give a whole number, 2 or more'],
  [['chord-failures', '--fail', '50'], 'from 0 to 0.9'],
  [['chord-stretch'], '--rtt'],
  [['chord-stretch', '--rtt', 'absent.tsv'], 'There is no file at absent.tsv'],
  [['chord-stretch', '--rtt', 'ragged.tsv'], 'Line 2 must hold 2 times'],
  [['chord-paths', '--report', 'absent/paths.html'], 'Cannot write absent/paths.html'],
  [['chord-tunes'], 'unknown command'],
])('sim %j says what is wrong', async (flags, complaint) => {
  writeFileSync(join(box.folder, 'ragged.tsv'), '0\t1\n1\n');
  expect(await box.run(['sim', ...flags])).toMatchObject({ code: 2, stderr: expect.stringContaining(complaint) });
});
