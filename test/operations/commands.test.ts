import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { rows } from '../ordered/support.ts';
import { Sandbox } from '../support/processes.ts';
import { entriesOf } from './support.ts';

test('after two of three processes are destroyed, recover brings back what the third holds', async () => {
  const sandbox = new Sandbox();
  onTestFinished(() => sandbox.close());
  const [survivor, ...others] = await sandbox.serve(3);
  const client = await connect({ secret: sandbox.secret, seeds: sandbox.seeds });
  onTestFinished(() => client.close());
  // With one node gone first, every acknowledged write is on the survivor's disk.
  await others[0].kill();
  await client.store('users').putMany(rows(0, 300));
  await client.ordered('news').putMany(rows(0, 50));
  await Promise.all([survivor.kill(), others[1].kill()]);
  rmSync(others[1].dataDir, { recursive: true });
  const starting = survivor.restart();
  await expect.poll(() => survivor.run.stderr, { timeout: 60_000 }).toMatch('Waiting for a majority');

  const unasked = await sandbox.run(['recover']);
  expect(unasked).toMatchObject({ code: 2, stderr: expect.stringMatching(/\d+ shards.*\n.*acknowledged[\s\S]*--yes/) });
  const env = { NODE_OPTIONS: '--import=data:text/javascript,process.stdin.isTTY=true' };
  const typing = (input: string) => sandbox.run(['recover', '--json'], { env, input });
  expect(await typing('yes\n')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/Type "recover".*Nothing was changed/s),
  });
  const recovered = await typing('recover\n');
  expect(JSON.parse(recovered.stdout)).toMatchObject({ outcome: 'recovered', lostRanges: [] });
  await starting;
  expect(await entriesOf(client.store('users'))).toEqual(new Map(rows(0, 300)));
  await expect(others[0].restart()).rejects.toThrow('Start it with an empty folder');

  const path = join(sandbox.folder, 'mesh.backup');
  expect((await sandbox.run(['backup', path])).stdout).toMatch('Saved 350 records under 2 names');
  expect(statSync(path).mode & 0o077).toBe(0);
  await client.ordered('news').clear();
  expect((await sandbox.run(['restore', path, '--existing', 'keep'])).stdout).toMatch(/Restored 50 .*\nKept 300/);
  expect((await sandbox.run(['doctor'])).stdout).toMatch(/ok +reachability[\s\S]*survives no crash/);
  expect(await sandbox.run(['drain', survivor.address])).toMatchObject({
    code: 3,
    stderr: expect.stringMatching('No other node'),
  });
});
