import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { formatAddress, readAddress } from '../../src/core/address.ts';
import { WeftnetError } from '../../src/core/errors.ts';
import { hashOf, Manifest } from '../../src/files/manifest.ts';
import { fromJson, toJson } from '../../src/node/json-form.ts';
import { backUp } from '../../src/node/operations/backup.ts';
import { restore } from '../../src/node/operations/restore.ts';
import { decodeValue, encodeValue } from '../../src/records/values.ts';
import { simulate } from '../../src/sim/mesh.ts';
import { tuning } from '../operations/support.ts';
import { all, rows } from '../ordered/support.ts';
import { Fuzzer, rounds, seed } from './fuzz.ts';

const value = {
  text: 'é🧵',
  numbers: [0, 1.5, -300, 2 ** 40],
  at: new Date(1e12),
  bytes: Uint8Array.of(1, 2),
  no: null,
};

/** Gives what was parsed. Each of the other inputs must be refused with a coded error. */
function survivors(sound: Uint8Array, parse) {
  const fuzzer = new Fuzzer();
  return Array.from({ length: rounds(1500) }, () => fuzzer.spoil(sound)).flatMap((bytes) => {
    try {
      return [parse(bytes)];
    } catch (error) {
      expect(error, bytes.toString('hex')).toBeInstanceOf(WeftnetError);
      return [];
    }
  });
}

test('a spoilt value is refused, or is some other value', () => {
  const again = survivors(encodeValue(value), (bytes) => {
    const read = decodeValue(bytes);
    return [encodeValue(read), encodeValue(decodeValue(encodeValue(read)))];
  });
  expect(again.length).toBeGreaterThan(50);
  for (const [once, twice] of again) expect(twice).toEqual(once);
});

test('a value that claims a vast length, or nests without end, is refused', () => {
  for (const hex of ['9affffffff', '5affffffff', '7b0000ffffffffffff', 'baffffffff', '81'.repeat(200_000)])
    expect(() => decodeValue(Buffer.from(hex, 'hex'))).toThrow(WeftnetError);
});

test('spoilt JSON is refused, or is written again as what was read', () => {
  const read = survivors(Buffer.from(toJson(value)), (bytes) => fromJson(bytes.toString()));
  expect(read.length).toBeGreaterThan(50);
  for (const one of read) expect(toJson(fromJson(toJson(one)))).toBe(toJson(one));
});

test('a spoilt address is refused, or is written again as what was read', () => {
  const read = ['node-1.app:7946', '[fe80::1%eth0]:1'].flatMap((sound) =>
    survivors(Buffer.from(sound), (bytes) => readAddress(bytes.toString())).filter(Boolean),
  );
  expect(read.length).toBeGreaterThan(50);
  for (const address of read) expect(readAddress(formatAddress(address))).toEqual(address);
});

test('a spoilt manifest is refused under its id, and under its own hash gives no other size', () => {
  const { id, size, bytes: sound } = Manifest.of(600_000, [hashOf(Buffer.of(1)), hashOf(Buffer.of(2))]);
  for (const bytes of survivors(sound, (bytes) => bytes)) {
    expect(Manifest.verify(id, size, bytes) !== undefined).toBe(bytes.equals(sound));
    const forged = Manifest.verify(hashOf(bytes), size, bytes);
    if (forged) expect([bytes.length, bytes.readBigUInt64BE(8)]).toEqual([sound.length, BigInt(size)]);
  }
});

async function filledMesh() {
  const mesh = await simulate({ nodes: 1, seed, tuning: { ...tuning, initialShards: 2 } });
  const client = await mesh.client();
  await mesh.run(async () => {
    const watch = await client.store('users').watch();
    await client.store('users').putMany([...rows(0, 4), ['odd', value]], { ttlMs: 600_000 });
    await client.store('users').put('fenced', 1, { fence: 3 });
    await client.ordered('news').putMany(rows(0, 20));
    await client.files.add(Buffer.from('a file'));
    await watch.close();
  });
  return { mesh, client };
}

const backupHeading = Buffer.from('weftnet backup 1\n');

function bodiesOf(backup: Buffer) {
  const bodies = [];
  for (let at = backupHeading.length; at < backup.length; at += 36 + bodies.at(-1).length)
    bodies.push(backup.subarray(at + 36, at + 36 + backup.readUInt32BE(at)));
  return bodies;
}

function backupOf(bodies: Buffer[]) {
  let sum = backupHeading;
  const blocks = bodies.flatMap((body) => {
    sum = hash('sha256', Buffer.concat([sum, body]), 'buffer');
    return [Buffer.from(Uint32Array.of(body.length).buffer).reverse(), sum, body];
  });
  return Buffer.concat([backupHeading, ...blocks]);
}

test('a backup that is spoilt behind its checksums is restored, or ends in a coded error', async () => {
  const { mesh, client } = await filledMesh();
  const { fileSystem } = mesh.world.machine('10.9.9.9').boot();
  await mesh.run(backUp(client, fileSystem, '/sound'));
  const sound = bodiesOf(Buffer.concat(await mesh.run(async () => all((await fileSystem.contents('/sound')).bytes()))));
  const fuzzer = new Fuzzer();
  const outcomes = new Set();
  for (let round = 0; round < rounds(80); round++) {
    const at = fuzzer.below(sound.length);
    const bodies = sound.toSpliced(
      at,
      1,
      ...fuzzer.pick([[], [fuzzer.pick(sound)], [fuzzer.spoil(sound[at])], [fuzzer.spoil(sound[at])]]),
    );
    await mesh.run(async () => (await fileSystem.open(`/${round}`)).write(0, backupOf(bodies)));
    const outcome = await mesh.run(
      restore(client, fileSystem, `/${round}`, { existing: 'overwrite' }).catch((error) => error),
    );
    if (outcome instanceof Error) expect(outcome).toBeInstanceOf(WeftnetError);
    outcomes.add(outcome.code ?? 'restored');
  }
  expect([...outcomes]).toEqual(expect.arrayContaining(['restored', 'INVALID_ARGUMENT']));
});

test('a stored entry that is spoilt behind its checksum harms at most its node, and hangs no caller', async () => {
  const fuzzer = new Fuzzer();
  const kinds = new Set();
  for (let round = 0; round < rounds(15); round++) {
    const { mesh, client } = await filledMesh();
    await mesh.runFor(12_000);
    mesh.crash(0);
    const { storage } = mesh.machine(0).boot();
    const { entries } = await mesh.run(storage.read({ gte: '', lt: '\xff', limit: 1e6, maxBytes: 1e9 }));
    // The node's record, a replica and a row of data come in turn.
    const kind = 'nrd'[round % 3];
    const [key, sound] = fuzzer.pick(entries.filter(([key]) => key.startsWith(kind)));
    await mesh.run(storage.write([[key, fuzzer.spoil(sound)]]));
    const started = mesh.reboot(0).then(
      () => kinds.add(`${kind} started`),
      () => kinds.add(`${kind} refused`),
    );
    await mesh.run(Promise.race([started, client.runtime.tasks.sleep(5000)]));
    const reads = [client.store('users').scan(), client.ordered('news').scan(), client.files.list()].map(all);
    await mesh.run(Promise.allSettled([...reads, client.store('users').increment('fenced', 1, { fence: 4 })]), 60_000);
  }
  expect([...kinds]).toEqual(expect.arrayContaining(['n refused', 'r refused', 'd started']));
});
