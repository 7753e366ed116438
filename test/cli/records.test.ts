import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, readdirSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { connect } from '../../src/index.ts';
import type { WeftnetClient } from '../../src/node/types.ts';
import { mainScript, Sandbox } from '../support/processes.ts';

const box = new Sandbox();
let client: WeftnetClient;

beforeAll(async () => {
  await box.serve(3);
  client = await connect({ seeds: box.seeds, secret: box.secret });
});

afterAll(async () => {
  await client?.close();
  await box.close();
});

const save = (name: string, content: string) => writeFileSync(join(box.folder, name), content);

async function contentOf(name: string) {
  const content = new Map();
  for await (const { key, value } of client.store(name).scan()) content.set(key, value);
  return content;
}

test('a record is put, read and deleted, and is then not found', async () => {
  const { version } = JSON.parse((await box.run(['put', 'users', 'ada', 'Ada Lovelace', '--json'])).stdout);
  expect(await box.run(['get', 'users', 'ada'])).toMatchObject({ code: 0, stdout: 'Ada Lovelace\n', stderr: '' });
  const entry = await box.run(['get', 'users', 'ada', '--entry']);
  expect(JSON.parse(entry.stdout)).toEqual({ key: 'ada', value: 'Ada Lovelace', version });

  const conflict = await box.run(['put', 'users', 'ada', 'other', '--if-absent']);
  expect(conflict).toMatchObject({ code: 3, stderr: expect.stringContaining('CONFLICT') });
  expect((await box.run(['delete', 'users', 'ada', '--if-version', String(version + 1)])).code).toBe(3);
  expect((await box.run(['delete', 'users', 'ada', '--if-version', String(version)])).code).toBe(0);
  for (const command of ['get', 'delete']) {
    expect(await box.run([command, 'users', 'ada'])).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('no record'),
    });
  }
});

test('bytes and dates pass through standard input, the library and standard output unchanged', async () => {
  const bytes = Uint8Array.of(0, 27, 255, 10);
  const asText = await box.run(['put', 'values', 'bytes'], { input: bytes });
  expect(asText).toMatchObject({ code: 2, stderr: expect.stringContaining('--type bytes') });
  await box.run(['put', 'values', 'bytes', '--type', 'bytes'], { input: bytes });
  expect((await box.run(['get', 'values', 'bytes'])).bytes).toEqual(Buffer.from(bytes));

  const json = '{"at":{"$date":"2024-01-31T12:00:00.000Z"},"raw":[{"$bytes":"ABv/Cg=="}]}';
  await box.run(['put', 'values', 'json', '--type', 'json'], { input: json });
  expect(await client.store('values').get('json')).toEqual({ at: new Date('2024-01-31T12:00Z'), raw: [bytes] });
  expect((await box.run(['get', 'values', 'json', '--json'])).stdout).toBe(`${json}\n`);
});

test('a brief command runs the same from the cache that its first run leaves, and replaces one that V8 refuses', async () => {
  // A copy, since other tests use the cache of the real one meanwhile.
  const copy = join(box.folder, 'cli');
  cpSync(dirname(mainScript), copy, { recursive: true, filter: (path) => basename(path) !== 'cache' });
  const args = [join(copy, 'main.js'), 'increment', 'runs', 'cached', '--seeds', box.seeds.join()];
  const run = () => execFileSync(process.execPath, args, { env: { WEFTNET_SECRET: box.secret }, encoding: 'utf8' });
  expect(run()).toBe('1\n');
  const [cache] = readdirSync(join(copy, 'cache')).map((name) => join(copy, 'cache', name));
  const { ino, size } = statSync(cache);
  expect([run(), statSync(cache).ino]).toEqual(['2\n', ino]);
  truncateSync(cache, size >> 1);
  expect(run()).toBe('3\n');
  expect(statSync(cache).size).toBeGreaterThan(size >> 1);
  rmSync(dirname(cache), { recursive: true });
  writeFileSync(dirname(cache), 'in the way');
  expect(run()).toBe('4\n');
});

test('a value that is too large is refused, and the old one stays', async () => {
  await client.store('values').put('large', 'old');
  const refused = await box.run(['put', 'values', 'large'], { input: 'x'.repeat(5 * 2 ** 20) });
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('4 MiB') });
  expect(await client.store('values').get('large')).toBe('old');
});

test('stored escape sequences reach a pipe as they are, and a terminal spelled out', async () => {
  await client.store('values').put('escape', '\x1b[2J\x9b1m');
  expect((await box.run(['get', 'values', 'escape'])).stdout).toBe('\x1b[2J\x9b1m\n');
  const env = { NODE_OPTIONS: '--import=data:text/javascript,process.stdout.isTTY=true' };
  expect((await box.run(['get', 'values', 'escape'], { env })).stdout).toBe('\\u001b[2J\\u009b1m\n');
  expect((await box.run(['get', 'values', 'escape', '--json'], { env })).stdout).toBe('"\\u001b[2J\\u009b1m"\n');
});

test('status and members name every node', async () => {
  const status = JSON.parse((await box.run(['status', '--json'])).stdout);
  expect(status).toMatchObject({ nodes: 3, shards: expect.any(Number), unavailable: 0 });
  const members = JSON.parse((await box.run(['members', '--json'])).stdout);
  expect(members.map(({ id }) => id).sort()).toEqual(box.nodes.map(({ id }) => id).sort());
  for (const command of ['status', 'members']) {
    const { stdout, stderr } = await box.run([command]);
    expect(stderr).toMatch(/RANGE.*PEAK.*LOAD/s);
    for (const address of box.seeds) expect(stdout).toContain(address);
  }
});

test('flags win over the environment, and a wrong secret is named without being shown', async () => {
  const wrong = 'w'.repeat(40);
  const env = { WEFTNET_SECRET: wrong, WEFTNET_SEEDS: undefined };
  const refused = await box.run(['members', '--seeds', box.seeds.join()], { env });
  expect(refused).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('secret') });
  expect(refused.stderr).not.toContain(wrong);
  save('mesh.secret', `${box.secret}\r\n`);
  expect((await box.run(['members', '--seeds', box.seeds[0], '--secret-file', 'mesh.secret'], { env })).code).toBe(0);
});

test('an import writes nothing until its last row is good, and its export can be cut short by a pipe', async () => {
  const rows = Array.from({ length: 5000 }, (_, id) => `${id},${'x'.repeat(60)}\n`).join('');
  save('rows.csv', `id,text\n${rows}7,again\n`);
  const refused = await box.run(['import', 'rows', 'rows.csv', '--key', 'id']);
  expect(refused).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(/line 5002.*line 9/) });
  expect((await contentOf('rows')).size).toBe(0);

  const imported = await box.run(['import', 'rows', 'rows.csv', '--key', 'id', '--on-duplicate', 'last', '--json']);
  expect(imported).toMatchObject({ code: 0, stdout: '{"imported":5000,"duplicates":1,"expired":0}\n', stderr: '' });
  const content = await contentOf('rows');
  expect(content.size).toBe(5000);
  expect(content.get('7')).toEqual({ id: '7', text: 'again' });

  const env = { PATH: process.env.PATH, WEFTNET_SECRET: box.secret, WEFTNET_SEEDS: box.seeds.join() };
  const script = '{ "$0" "$1" export rows; echo "exit $?" >&2; } | head -n 1';
  const piped = spawnSync('sh', ['-c', script, process.execPath, mainScript], {
    env,
    cwd: box.folder,
    encoding: 'utf8',
  });
  expect(piped.stderr).toBe('exit 0\n');
  expect(Object.keys(JSON.parse(piped.stdout))).toEqual(['key', 'value']);
});

test.each(['jsonl', 'csv'])('an export as %s is restored by import, with its TTLs', async (format) => {
  const values = ['=1+1', 5, null, [1, -0], { a: 'x\ny' }, { at: new Date(0) }, Uint8Array.of(1), { $date: 'never' }];
  await client.store('mixed').putMany(values.map((value, index) => [`k${index}`, value]));
  await client.store('mixed').touch('k0', { ttlMs: 3_600_000 });
  await client.store('mixed').put('late', 0, { ttlMs: 7_200_000 });
  const expiryOf = async (name, key) => (await client.store(name).getEntry(key)).expiresAt;
  const late = new Date(await expiryOf('mixed', 'late')).toISOString();
  const { stdout } = await box.run(['export', 'mixed', '--format', format]);
  save(`mixed.${format}`, stdout.replace(late, '2020-01-01T00:00:00.000Z'));
  expect((await box.run(['import', format, `mixed.${format}`])).stdout).toMatch(/8 rows.*skipped 1 expired row/);
  // Within the time that a write may take.
  expect(Math.abs((await expiryOf(format, 'k0')) - (await expiryOf('mixed', 'k0')))).toBeLessThan(10_000);
  expect(await expiryOf(format, 'k1')).toBeUndefined();
  expect(await contentOf(format)).toEqual(new Map(values.map((value, index) => [`k${index}`, value])));
});

test('an ordered collection is made, scanned, changed, exported and restored', async () => {
  save('days.csv', 'Day,n\n31/01/2024,1\n01/02/2024,2\n09/12/2023,3\n15/02/2024,4\n');
  await box.run(['import', 'days', 'days.csv', '--key', 'Day:date', '--ordered']);
  await box.run(['put', 'days', '2024-02-02\nlate', 'text']);
  await box.run(['delete', 'days', '2024-02-15']);
  const scan = async (...flags) => (await box.run(['scan', 'days', ...flags])).stdout;
  const [prefixed, newest, between, value, exported] = await Promise.all([
    scan('--prefix', '2024-02'),
    scan('--lt', '2024-02', '--reverse', '--limit', '1', '--json'),
    scan('--gt', '2023-12-09', '--lte', '2024-02-01'),
    box.run(['get', 'days', '2024-02-02\nlate']),
    box.run(['export', 'days']),
  ]);
  expect(prefixed).toBe('2024-02-01\t{"Day":"01/02/2024","n":"2"}\n"2024-02-02\\nlate"\t"text"\n');
  expect(JSON.parse(newest)).toEqual({ key: '2024-01-31', value: { Day: '31/01/2024', n: '1' } });
  expect(between.match(/^\S+/gm)).toEqual(['2024-01-31', '2024-02-01']);
  expect(value.stdout).toBe('text\n');

  save('days.jsonl', exported.stdout);
  await box.run(['import', 'days-again', 'days.jsonl']);
  expect(await client.kindOf('days-again')).toBe('ordered');
  expect((await box.run(['export', 'days-again'])).stdout).toBe(exported.stdout);
});

test('a hashed store is scanned by prefix, and a mistake about a name or a value is explained', async () => {
  await client.store('plain').putMany(['a/1', 'a/2', 'b/1'].map((key) => [key, '0']));
  const [limited, bounded, reordered, unused, misspelt, incremented] = await Promise.all([
    box.run(['scan', 'plain', '--prefix', 'a/', '--limit', '1']),
    box.run(['scan', 'plain', '--gt', 'a']),
    box.run(['put', 'plain', 'c', 'text', '--ordered']),
    box.run(['scan', 'unused', '--gt', 'a']),
    box.run(['export', 'unused', '--format', 'json']),
    box.run(['increment', 'plain', 'b/1']),
  ]);
  expect(limited.stdout).toMatch(/^a\/[12]\t"0"\n$/);
  expect(bounded).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('--ordered') });
  expect(reordered).toMatchObject({ code: 2, stderr: expect.stringContaining('already a hashed store') });
  expect(unused).toMatchObject({ code: 0, stdout: '', stderr: expect.stringContaining('no records') });
  expect(misspelt).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('is unused') });
  expect(incremented).toMatchObject({ code: 2, stderr: expect.stringContaining('--type json') });
  expect(await client.kindOf('unused')).toBeUndefined();
});
