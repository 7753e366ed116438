import { afterAll, beforeAll, expect, test } from 'vitest';
import { Sandbox } from '../support/processes.ts';

const box = new Sandbox();
beforeAll(() => box.serve(1));
afterAll(() => box.close());

test("lookup names the key's owner", async () => {
  const [{ id, address }] = box.nodes;
  const found = JSON.parse((await box.run(['lookup', 'lobby', '--json'])).stdout);
  expect(found).toEqual({ owner: { id, address }, local: false, fence: expect.any(Number) });
  expect((await box.run(['lookup', 'lobby'])).stdout).toContain(address);
});

test('increment prints the new number, and refuses what is not one', async () => {
  expect(await box.run(['increment', 'stock', 'apples', '--ttl', '1h'])).toMatchObject({ code: 0, stdout: '1\n' });
  expect((await box.run(['increment', 'stock', 'apples', '-3.5', '--json'])).stdout).toBe('-2.5\n');
  expect((await box.run(['increment', 'stock', 'apples', ''])).code).toBe(2);
  const { value, expiresAt } = JSON.parse((await box.run(['get', 'stock', 'apples', '--entry'])).stdout);
  expect([value, Math.round((expiresAt - Date.now()) / 3_600_000)]).toEqual([-2.5, 1]);

  await box.run(['put', 'stock', 'text', '5']);
  const refused = await box.run(['increment', 'stock', 'text']);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('does not hold a number') });
});

test('watch prints what exists, what is put, and what expires', async () => {
  await box.run(['put', 'users', 'eu/old', 'two\nlines']);
  const byPrefix = box.start(['watch', 'users', '--prefix', 'eu/', '--initial', '--limit', '3']);
  const byKey = box.start(['watch', 'users', 'eu/new', '--json']);
  await Promise.all([byPrefix.printed(/old/), byKey.printed(/Watching/, 'stderr')]);
  await box.run(['put', 'users', 'us/other', 'x']);
  const { version } = JSON.parse((await box.run(['put', 'users', 'eu/new', 'y', '--ttl', '100ms', '--json'])).stdout);

  expect(await byPrefix.exited).toBe(0);
  expect(byPrefix.stdout).toBe('put "eu/old" "two\\nlines"\nput "eu/new" "y"\ndelete "eu/new"\n');
  await byKey.printed(/delete.*\n/);
  expect(
    byKey.stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toEqual([
    { type: 'put', key: 'eu/new', value: 'y', version },
    { type: 'delete', key: 'eu/new', version: expect.any(Number) },
  ]);
  expect((await box.run(['watch', 'users', 'key', '--prefix', 'k'])).code).toBe(2);
});
