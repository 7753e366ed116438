import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { version } from '../../src/core/version.ts';
import { diagnose } from '../../src/node/operations/doctor.ts';
import { drainMember } from '../../src/node/operations/drain.ts';
import { vitalsMethod } from '../../src/node/operations/protocol.ts';
import { simulate } from '../../src/sim/mesh.ts';
import { rows } from '../ordered/support.ts';
import { entriesOf, tuning, untilHealthy } from './support.ts';

test('a node is drained by the start of its id, and a dead one is forgotten by its address', async () => {
  const mesh = await simulate({ nodes: 4, seed: 1, tuning });
  const client = await mesh.client();
  await mesh.run(client.store('users').putMany(rows(0, 40)));
  const { id } = await mesh.run(client.files.add(Buffer.from('file'), { copies: 4 }));
  await expect(mesh.run(drainMember(client, 'nobody'))).rejects.toMatchObject({ code: 'NOT_FOUND' });

  expect(await mesh.run(drainMember(client, mesh.node(3).id.slice(0, 8)))).toMatchObject({ outcome: 'drained' });
  expect(mesh.node(3).shards.host.held.size).toBe(0);
  await mesh.run(mesh.node(3).close());

  mesh.crash(2);
  await mesh.runFor({ seconds: 20 });
  expect((await mesh.run(client.status())).underReplicated).toBeGreaterThan(0);
  expect(await mesh.run(drainMember(client, mesh.node(2).address))).toMatchObject({ outcome: 'forgotten', nodes: 2 });
  expect((await untilHealthy(mesh, client, 2)).members).toHaveLength(2);
  expect((await mesh.run(client.files.stat(id))).holders).toHaveLength(2);
  expect(await mesh.run(entriesOf(client.store('users')))).toEqual(new Map(rows(0, 40)));

  mesh.crash(1);
  await expect(mesh.run(drainMember(client, mesh.node(1).id))).rejects.toThrow('weftnet recover');
});

test('doctor finds nothing in a sound mesh, and then each fault with its remedy', async () => {
  const mesh = await simulate({ nodes: 4, seed: 2, tuning });
  const client = await mesh.client();
  await untilHealthy(mesh, client, 4);
  expect(await mesh.run(diagnose(client))).toEqual({ nodes: 4, findings: [] });

  const [a, b, c, d] = [0, 1, 2, 3].map((index) => mesh.node(index).address);
  await mesh.run(client.files.add(Buffer.from('file'), { copies: 4 }));
  mesh.machine(0).jumpWallClock(-30_000);
  mesh.world.block(mesh.machine(1).host, mesh.machine(2).host);
  const { findings } = await mesh.run(diagnose(client));
  const said = findings.map(({ what }) => what).join('\n');
  expect(said).toMatch(`The clock of ${a} is 30.0 s behind`);
  expect(said).toMatch(`${b} cannot open a connection to ${c}`);

  mesh.heal();
  mesh.crash(3);
  await mesh.runFor(4000);
  expect((await mesh.run(diagnose(client))).findings).toMatchObject([
    { what: `${d} does not answer.`, remedy: expect.stringContaining('weftnet drain') },
    { check: 'clocks' },
    { what: expect.stringContaining('lack a copy') },
  ]);
});

test('doctor names a node that is short of disk, one that has none, and one on another version', async () => {
  const mesh = await simulate({ nodes: 3, seed: 3, tuning });
  await mesh.add({ memoryOnly: true });
  const client = await mesh.client();
  await untilHealthy(mesh, client, 4);
  const [a, b, , d] = [0, 1, 2, 3].map((index) => mesh.node(index).address);
  mesh.machine(0).disk.files.capacityBytes = 300e6;
  const call = client.rpc.call.bind(client.rpc);
  client.rpc.call = async (to, method, ...rest) => {
    const answer = await call(to, method, ...rest);
    return method === vitalsMethod && to.address === b ? { ...answer, version: '99.0.0' } : answer;
  };
  const { findings } = await mesh.run(diagnose(client));
  expect(findings.map(({ severity, what }) => `${severity}: ${what}`).sort()).toEqual([
    `problem: ${a} has 300 MB of disk left.`,
    `warning: ${d} keeps its data in memory only.`,
    expect.stringMatching(`^warning: Versions differ: ${version} .*this command.*; 99.0.0 \\(${b}\\)`),
  ]);
});

test("the version that nodes report is the package's", () => {
  expect(JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')).version).toBe(version);
});
