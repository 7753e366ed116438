import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

/** Fails unless the example ends by itself, with 0 and without a word on standard error. */
async function linesOf(name) {
  const script = fileURLToPath(new URL(`../../examples/${name}.js`, import.meta.url));
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [script], { timeout: 100_000 });
  expect(stderr).toBe('');
  return stdout.trimEnd().split('\n');
}

test('the chat gives a room the same lines in the same order at every node, and no other room any', async () => {
  const lines = await linesOf('chat');
  const heard = (where) => lines.filter((line) => line.includes(where)).map((line) => line.split(': ')[1]);
  expect(heard('lobby at node 0').toSorted()).toEqual(['Hello', 'Hi']);
  expect(heard('lobby at node 1')).toEqual(heard('lobby at node 0'));
  expect(heard('attic')).toEqual(['Anyone?']);
});

test('the rate limiter counts each user across the servers', async () => {
  const answers = (await linesOf('rate-limiter')).map((line) => line.replace(/ at server \d:/, ''));
  const times = (count, answer) => Array(count).fill(answer);
  expect(answers).toEqual([...times(5, 'busy 200'), ...times(4, 'busy 429'), ...times(3, 'calm 200')]);
});

test.concurrent("the shared document survives its owner's death", async () => {
  expect((await linesOf('shared-document')).slice(1)).toEqual([
    'A new editor reads: Written before the crash.',
    'The first editor reads: Written before the crash. And after it.',
  ]);
});

test.concurrent('the job makes each run once, and moves when its node dies', async () => {
  const lines = await linesOf('single-job');
  const runs = lines.filter((line) => line.startsWith('Run')).map((line) => line.split(' '));
  const crashed = lines[3].replace('Crashing ', '');
  expect(runs.map(([, run]) => Number(run))).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
  expect(runs[2][3]).toBe(crashed);
  expect(runs[7][3]).not.toBe(crashed);
});
