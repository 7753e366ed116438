import { expect, test } from 'vitest';
import { freeAddresses } from '../../src/cli/free-addresses.ts';
import { closedAfterTest, eventually, startNode } from '../support/in-process.ts';
import { Sandbox } from '../support/processes.ts';
import { send } from './support.ts';

test('serve is live while it joins, then ready, and says when the next node may go', async () => {
  const box = closedAfterTest(new Sandbox());
  const seeds = await freeAddresses(3);
  const run = box.start(['serve', '--json', '--listen', seeds[0], '--seeds', seeds.join(), '--http', '127.0.0.1:0']);
  const [, http] = await run.printed(/"http":"(.*?)"/, 'stderr');
  const statusOf = async (path, headers?) => (await send(http, 'GET', path, undefined, headers)).status;
  expect([await statusOf('/livez'), await statusOf('/readyz'), await statusOf('/')]).toEqual([200, 503, 200]);

  const start = (at) => startNode({ secret: box.secret, listen: seeds[at], seeds, dataDir: `${box.folder}/${at}` });
  const [second, third] = await Promise.all([start(1), start(2)]);
  expect(JSON.parse((await run.printed(/.*\n/))[0])).toMatchObject({ event: 'ready', http });
  const token = (await box.run(['token'])).stdout.trim();
  expect(await statusOf('/v1/status', { authorization: `Bearer ${token}` })).toBe(200);
  expect(await statusOf('/v1/status', { authorization: `Bearer ${box.secret}` })).toBe(401);
  await eventually(async () => expect(await statusOf('/readyz?restart')).toBe(200));

  await third.close();
  expect([await statusOf('/readyz'), await statusOf('/readyz?restart')]).toEqual([200, 503]);
  await eventually(async () => {
    const { text } = await send(http, 'GET', '/metrics', undefined, { authorization: `Bearer ${token}` });
    expect(text).toMatch(/^weftnet_shards_under_replicated [1-9].*^weftnet_repair_backlog{kind="shard"} [1-9]/ms);
  });
  await second.close();
  await eventually(async () => expect(await statusOf('/readyz')).toBe(503));
  expect(await statusOf('/livez')).toBe(200);
  expect(await run.kill('SIGTERM')).toBe(0);
  expect(run.stdout + run.stderr).not.toContain(token);
});
