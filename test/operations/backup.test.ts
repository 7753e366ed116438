import { expect, test } from 'vitest';
import { backUp } from '../../src/node/operations/backup.ts';
import { restore } from '../../src/node/operations/restore.ts';
import { simulate } from '../../src/sim/mesh.ts';
import { all, rows } from '../ordered/support.ts';
import { entriesOf, tuning } from './support.ts';

async function meshWithDisk(nodes: number) {
  const mesh = await simulate({ nodes, seed: nodes, tuning });
  const { fileSystem } = mesh.world.machine('10.9.9.9').boot();
  const read = () => mesh.run(async () => Buffer.concat(await all((await fileSystem.contents('/b')).bytes())));
  const write = (bytes) =>
    mesh.run(async () => {
      await fileSystem.remove('/b');
      await (await fileSystem.open('/b')).write(0, bytes);
    });
  const client = await mesh.client();
  const save = (options?) => mesh.run(backUp(client, fileSystem, '/b', options));
  const load = (options?) => mesh.run(restore(client, fileSystem, '/b', options));
  return { mesh, client, fileSystem, read, write, save, load };
}

test('a backup of five nodes restores whole into three', async () => {
  const from = await meshWithDisk(5);
  const odd = { when: new Date(5), bytes: new Uint8Array([1, 2]), large: 'x'.repeat(300_000) };
  const big = Buffer.alloc(1_200_000, 'weft and warp');
  const ids = await from.mesh.run(async () => {
    const { client } = from;
    await client.store('üsers').putMany([...rows(0, 50), ['ödd', odd]]);
    await client.ordered('news').putMany(rows(0, 80));
    await client.store('cache').put('long', 1, { ttlMs: 3_600_000 });
    await client.store('cache').put('short', 1, { ttlMs: 30_000 });
    await client.ordered('emptied').put('a', 1);
    await client.ordered('emptied').delete('a');
    return [(await client.files.add(big, { copies: 5 })).id, (await client.files.add(Buffer.alloc(0))).id];
  });
  const { expiresAt } = await from.mesh.run(from.client.store('cache').getEntry('long'));
  expect(await from.save()).toMatchObject({ names: 4, records: 133, files: 2 });

  const { mesh, client, write, load } = await meshWithDisk(3);
  await write(await from.read());
  await mesh.runFor({ seconds: 40 });
  expect(await load()).toEqual({ names: 4, records: 132, files: 2, kept: 0, expired: 1 });
  expect(await mesh.run(entriesOf(client.store('üsers')))).toEqual(new Map([...rows(0, 50), ['ödd', odd]]));
  expect([...(await mesh.run(entriesOf(client.ordered('news'))))]).toEqual(rows(0, 80));
  expect((await mesh.run(client.store('cache').getEntry('long'))).expiresAt).toBeCloseTo(expiresAt, -3);
  expect(await mesh.run(client.kindOf('emptied'))).toBe('ordered');
  expect(Buffer.concat(await mesh.run(all(client.files.read(ids[0])))).equals(big)).toBe(true);
  expect(await mesh.run(client.files.stat(ids[0]))).toMatchObject({ copies: 5 });
  expect(await mesh.run(client.files.stat(ids[1]))).toMatchObject({ size: 0 });
});

test('records that the mesh has are overwritten only on request', async () => {
  const { mesh, client, save, load, read } = await meshWithDisk(1);
  const users = client.store('users');
  await mesh.run(users.putMany(rows(0, 2)));
  await save();
  const [[changed], [deleted]] = rows(0, 2);
  await mesh.run(Promise.all([users.put(changed, 'newer'), users.delete(deleted)]));

  await expect(load()).rejects.toThrow('"users" already holds records');
  expect(await mesh.run(users.getMany([changed, deleted]))).toEqual(['newer', undefined]);
  expect(await load({ existing: 'keep' })).toMatchObject({ records: 1, kept: 1 });
  expect(await mesh.run(users.getMany([changed, deleted]))).toEqual(['newer', 1]);
  await load({ existing: 'overwrite' });
  expect(await mesh.run(users.get(changed))).toBe(0);

  const other = await meshWithDisk(1);
  await other.write(await read());
  await other.mesh.run(other.client.ordered('users').put('a', 1));
  await expect(other.load({ existing: 'overwrite' })).rejects.toMatchObject({ code: 'WRONG_KIND' });
});

test('a backup that is cut or changed at any byte is refused before anything is written', async () => {
  const from = await meshWithDisk(1);
  await from.mesh.run(from.client.store('users').put('ada', 1));
  await from.mesh.run(from.client.files.add(Buffer.from('file')));
  await from.save();
  const whole = await from.read();
  const { mesh, client, write, load } = await meshWithDisk(1);
  for (let at = 0; at < whole.length; at++) {
    await write(whole.subarray(0, at));
    await expect(load()).rejects.toThrow(at < 15 ? 'not a Weftnet backup' : 'cut short');
    await write(whole.with(at, whole[at] ^ 1));
    await expect(load()).rejects.toThrow(at < 17 ? /not a Weftnet backup|Upgrade/ : /damaged|cut short/);
  }
  await write(Buffer.concat([whole, whole]));
  await expect(load()).rejects.toThrow('more follows');
  expect(await mesh.run(client.kindOf('users'))).toBeUndefined();
});

test('a backup that fails leaves the earlier one, and no other file is ever replaced', async () => {
  const { mesh, client, fileSystem, save, read, write } = await meshWithDisk(1);
  await mesh.run(client.store('users').put('ada', 1));
  await write(Buffer.from('my thesis'));
  await expect(save()).rejects.toThrow('not an earlier backup');
  await write(Buffer.alloc(0));
  await save();
  const earlier = await read();
  await expect(save({ onProgress: () => mesh.crash(0) })).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  expect(await read()).toEqual(earlier);
  expect(await mesh.run(fileSystem.list(''))).toEqual(['b']);
});
