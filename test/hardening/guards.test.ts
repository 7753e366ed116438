import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { serveHttp } from '../../src/http/index.ts';
import { deriveHttpToken } from '../../src/platform/tls-keys.ts';
import { send, token } from '../http/support.ts';
import { scratchFolder, secret } from '../ports/sides.ts';
import { startClient, startNode } from '../support/in-process.ts';
import { Sandbox } from '../support/processes.ts';

const everythingIn = (value) => inspect(value, { depth: null, showHidden: true, maxStringLength: null });
const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

test('no secret, a wrong one and another mesh are refused, and no error, log or object holds a secret', async () => {
  const logged = [];
  const log = (...entry) => logged.push(entry);
  const logger = { debug: log, info: log, warn: log, error: log };
  const dataDir = scratchFolder();
  const [node, stranger] = await Promise.all([startNode({ logger }), startNode({ logger, dataDir })]);
  await stranger.store('users').put('ada', 'of the other mesh');
  await stranger.close();
  const seeds = [node.address];

  const refusals = [
    [() => startClient({ seeds, secret: undefined }), 'INVALID_ARGUMENT', 'secret'],
    [() => startNode({ secret: undefined }), 'INVALID_ARGUMENT', 'secret'],
    [() => startNode({ secret: [secret, 'short'] }), 'INVALID_ARGUMENT', '32 characters'],
    [() => startClient({ seeds, logger, secret: `${secret}!` }), 'UNAUTHORIZED', 'another secret'],
    [() => startNode({ seeds, logger, secret: `${secret}!` }), 'UNAUTHORIZED', 'another secret'],
    [() => startNode({ seeds, logger, dataDir }), 'UNAUTHORIZED', 'another mesh'],
    [() => serveHttp(node, { listen: '127.0.0.1:0', token: secret }), 'INVALID_ARGUMENT', 'token'],
  ];
  for (const [attempt, code, words] of refusals) {
    const error = await attempt().catch((error) => error);
    expect(error).toMatchObject({ code, message: expect.stringContaining(words) });
    expect(everythingIn(error)).not.toContain(secret);
  }
  expect(await node.members()).toHaveLength(1);
  expect(await node.store('users').get('ada')).toBeUndefined();
  expect(everythingIn(logged).includes(secret)).toBe(false);
  expect(inspect([node, await startClient({ seeds })], { depth: 6 }).includes(secret)).toBe(false);
});

test('the secret and the token are in no output, process list or file of a node and its commands', async () => {
  const sandbox = new Sandbox();
  onTestFinished(() => sandbox.close());
  const [node] = await sandbox.serve(1, ['--log-level', 'debug', '--http', '127.0.0.1:0']);
  const { http } = JSON.parse(node.run.stdout);
  const derived = deriveHttpToken(sandbox.secret);
  const seen = [];
  for (const path of ['/', '/metrics', '/v1/status', '/v1/overview', '/v1/openapi.json']) {
    for (const shown of [derived, sandbox.secret])
      seen.push((await send(http, 'GET', path, undefined, { authorization: `Bearer ${shown}` })).text);
  }
  const runs = await Promise.all([
    sandbox.run(['backup', 'mesh.backup']),
    sandbox.run(['status'], { env: { WEFTNET_SECRET: `${sandbox.secret}0` } }),
  ]);
  expect(runs.map(({ code }) => code)).toEqual([0, 2]);
  if (process.platform === 'linux') seen.push(readFileSync(`/proc/${node.run.child.pid}/cmdline`, 'utf8'));
  await node.kill('SIGTERM');
  seen.push(...[...runs, node.run].flatMap(({ stdout, stderr }) => [stdout, stderr]));
  seen.push(...filesUnder(sandbox.folder).map((path) => readFileSync(path, 'latin1')));
  expect(seen.filter((text) => text.includes(sandbox.secret) || text.includes(derived))).toEqual([]);
});

test('a path in a name, a key or a file id reaches no file', async () => {
  const root = scratchFolder();
  const bait = join(root, 'bait');
  writeFileSync(bait, 'private words');
  const node = await startNode({ dataDir: join(root, 'data') });
  const { address } = await serveHttp(node, { listen: '127.0.0.1:0', token });
  for (const path of [bait, '../bait', '../../bait', '..\\..\\bait', `${'0'.repeat(64)}/../../../bait`]) {
    expect(await node.store(path).get(path)).toBeUndefined();
    await node.store(path).put(path, 'a value');
    expect(await node.store(path).delete(path)).toBe(true);
    for (const use of [
      () => node.files.stat(path),
      () => node.files.remove(path),
      () => node.files.fetch(path, join(root, 'copy')),
    ])
      await expect(use()).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
    for (const url of [`/${path}`, `/v1/files/${path}`, `/v1/files/${encodeURIComponent(path)}`])
      expect([400, 404]).toContain((await send(address, 'GET', url)).status);
  }
  expect(readFileSync(bait, 'utf8')).toBe('private words');
  expect(readdirSync(root).sort()).toEqual(['bait', 'data']);
});

test('H4: installing runs no script that Weftnet needs', () => {
  const root = new URL('../../', import.meta.url);
  const { packages } = JSON.parse(readFileSync(new URL('package-lock.json', root), 'utf8'));
  const scripted = Object.keys(packages).filter((path) => packages[path].hasInstallScript && !packages[path].dev);
  // Its script compiles only where none of its prebuilt binaries fits.
  expect(scripted).toEqual(['node_modules/classic-level']);
  expect(existsSync(new URL('node_modules/classic-level/prebuilds', root))).toBe(true);
  expect(existsSync(new URL('node_modules/classic-level/build', root))).toBe(false);
});
