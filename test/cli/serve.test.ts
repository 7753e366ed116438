import { afterEach, beforeEach, expect, test } from 'vitest';
import { reservedAddresses } from '../support/addresses.ts';
import { Sandbox } from '../support/processes.ts';

let box: Sandbox;
beforeEach(() => {
  box = new Sandbox();
});
afterEach(() => box.close());

const logsOf = (stderr: string) =>
  stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test('a node says when it is ready, guards its port and folder, and keeps its data across a stop', async () => {
  const [node] = await box.serve(1);
  const { id, address, dataDir, run } = node;
  expect(JSON.parse(run.stdout)).toEqual({ event: 'ready', id, address });
  await box.run(['put', 'users', 'ada', 'Ada']);

  const samePort = await box.run(['serve', '--listen', address, '--in-memory']);
  expect(samePort).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(address) });
  const sameFolder = await box.run(['serve', '--listen', '127.0.0.1:0', '--data-dir', dataDir]);
  expect(sameFolder.code).toBeGreaterThanOrEqual(2);
  expect(sameFolder.stderr).toContain(dataDir);

  expect(await node.kill('SIGTERM')).toBe(0);
  expect(logsOf(run.stderr)).toContainEqual(expect.objectContaining({ signal: 'SIGTERM' }));
  expect(run.stderr).not.toContain(box.secret);
  expect((await node.restart()).id).toBe(id);
  expect((await box.run(['get', 'users', 'ada'])).stdout).toBe('Ada\n');
});

test('a node says what it is waiting for, and can be stopped meanwhile', async () => {
  const [absent] = await reservedAddresses(1);
  const run = box.start(['serve', '--listen', '127.0.0.1:0', '--seeds', absent]);
  await run.printed(new RegExp(absent), 'stderr');
  expect(await run.kill('SIGINT')).toBe(0);
  expect(run.stdout).toBe('');
});

test('with --drain-on-exit, the last other node carries on alone', async () => {
  const [leaving] = await box.serve(2, ['--drain-on-exit']);
  await box.run(['put', 'users', 'ada', 'Ada']);
  expect(await leaving.kill('SIGTERM')).toBe(0);
  expect((await box.run(['get', 'users', 'ada'])).stdout).toBe('Ada\n');
});

test('a node whose disk fills up exits with 3 and the cause', async () => {
  const run = box.start(['serve', '--json', '--listen', '127.0.0.1:0'], { maxFileBlocks: 2048 });
  const { address } = JSON.parse((await run.printed(/.*\n/))[0]);
  const put = await box.run(['put', 'files', 'large', '--seeds', address, '--timeout', '1s'], {
    input: 'x'.repeat(3 * 2 ** 20),
  });
  expect(put.code).toBe(3);
  expect(await run.exited).toBe(3);
  expect(run.stderr).toMatch(/error: The node stopped: .*too large/i);
});
