import { randomBytes } from 'node:crypto';
import { afterAll, expect, test, vi } from 'vitest';
import { serveHttp } from '../../src/http/index.ts';
import { createTestnet } from '../../src/testnet/index.ts';
import { closedAfterTest, eventually, startClient } from '../support/in-process.ts';
import { linesOf, open, send, token } from './support.ts';

const net = await createTestnet({ size: 3 });
const [node] = net.nodes;
const { address } = await serveHttp(node, { listen: '127.0.0.1:0', token });
afterAll(() => net.close());

const get = (path, headers?) => send(address, 'GET', path, undefined, headers);
const put = (path, body, headers?) => send(address, 'PUT', path, body, headers);
const remove = (path, headers?) => send(address, 'DELETE', path, undefined, headers);
const refusal = (status, code) => ({ status, json: { code, message: expect.any(String) } });
const metric = async (name) => Number((await get('/metrics')).text.split(`\n${name} `)[1].split('\n')[0]);

test('everything in the description needs the token, but for the probes', async () => {
  const { paths } = (await get('/v1/openapi.json')).json;
  const open = [];
  for (const [path, methods] of Object.entries(paths)) {
    for (const method of Object.keys(methods)) {
      for (const authorization of ['', `Bearer ${token}x`, `Bearer ${net.secret}`, token]) {
        const answer = await send(address, method, path.replace(/\{\w+\}/g, 'x'), undefined, { authorization });
        if (answer.status === 200) open.push(path);
        else expect(answer).toMatchObject(refusal(401, 'UNAUTHORIZED'));
      }
    }
  }
  expect([...new Set(open)]).toEqual(['/livez', '/readyz']);
});

test.each([
  [
    'application/json',
    '{"b":[1,null],"a":{"$date":"2024-01-31T12:00:00.000Z"}}',
    { b: [1, null], a: new Date('2024-01-31T12:00Z') },
  ],
  ['application/json', 'null', null],
  ['application/json', '{ "a": 1.0 }\n', '{ "a": 1.0 }\n'],
  ['application/json', '12345678901234567890', '12345678901234567890'],
  ['application/json', '"quoted"', '"quoted"'],
  ['application/json', '{broken', '{broken'],
  ['text/html', '\ufeff<script>alert(1)</script>', '\ufeff<script>alert(1)</script>'],
  ['image/svg+xml', '<svg onload="alert(1)"/>', '<svg onload="alert(1)"/>'],
  ['text/plain; charset=latin1', Buffer.of(0xe9), Uint8Array.of(0xe9)],
  ['application/octet-stream', Buffer.of(104, 105), Uint8Array.of(104, 105)],
  ['text/plain', '', ''],
])('a body of %s comes back the same, and inert: %j', async (type, body, value) => {
  await put('/v1/records/bodies/k', body, { 'content-type': type });
  const { bytes, headers } = await get('/v1/records/bodies/k');
  expect(bytes).toEqual(Buffer.from(body));
  expect(headers['content-type']).toMatch(/^(text\/plain|application\/(json|octet-stream))/);
  expect(headers['x-content-type-options']).toBe('nosniff');
  expect(headers['content-security-policy']).toContain('sandbox');
  expect(await net.nodes[1].store('bodies').get('k')).toEqual(value);
});

test('the caller can name the type and a TTL, and a mistake is refused', async () => {
  expect((await put('/v1/records/typed/k?type=json&ttlMs=60000', '{ "a": 1 }')).json.type).toBe('json');
  expect(await node.store('typed').getEntry('k')).toMatchObject({ value: { a: 1 }, expiresAt: expect.any(Number) });
  const head = await send(address, 'HEAD', '/v1/records/typed/k');
  expect(head).toMatchObject({
    status: 200,
    text: '',
    headers: { 'content-length': '7', 'weftnet-expires-at': expect.any(String) },
  });
  for (const query of ['type=json', 'type=xml', 'ttl=5', 'ttlMs=soon', 'ttlMs=0', 'ttlMs=1&ttlMs=2']) {
    expect(await put(`/v1/records/typed/k?${query}`, '12345678901234567890')).toMatchObject(
      refusal(400, 'INVALID_ARGUMENT'),
    );
  }
  expect(await put('/v1/records/typed/k?ordered', '')).toMatchObject(refusal(409, 'WRONG_KIND'));
  expect(await put(`/v1/records/typed/${'k'.repeat(1025)}`, '')).toMatchObject(refusal(413, 'TOO_LARGE'));
  expect(await send(address, 'POST', '/v1/records/typed/k')).toMatchObject({
    status: 405,
    headers: { allow: 'GET, HEAD, PUT, DELETE' },
  });
  expect(await get('/v2')).toMatchObject(refusal(404, 'NOT_FOUND'));
  expect(await node.store('typed').get('k')).toEqual({ a: 1 });
});

test('a key is decoded once, and its dots and slashes are left alone', async () => {
  const keys = {
    'a/../b': 'a/../b',
    '..': '..',
    '%2e': '.',
    '/a//b/': '/a//b/',
    'a%2Fb': 'a/b',
    'a%252Fb': 'a%2Fb',
    '%25': '%',
    'a\\b': 'a\\b',
    'a+b%20%3F%23%0A%00': 'a+b ?#\n\0',
    '%F0%9F%A7%B5': '🧵',
    '../../../livez': '../../../livez',
  };
  for (const [written, key] of Object.entries(keys)) {
    await put(`/v1/records/odd%2Fname/${written}`, key, { 'content-type': 'text/plain' });
    expect((await get(`/v1/records/odd%2Fname/${encodeURIComponent(key)}`)).text).toBe(key);
    expect((await get(`/v1/lookup/${written}`)).json.owner.id).toEqual(expect.any(String));
  }
  const entries = linesOf((await get('/v1/records/odd%2Fname')).text);
  expect(entries.map(({ key }) => key).sort()).toEqual(Object.values(keys).sort());
  for (const bad of ['%', '%ff'])
    expect(await put(`/v1/records/odd/${bad}`, '')).toMatchObject(refusal(400, 'INVALID_ARGUMENT'));
});

test('of writers that race with one ETag, one wins', async () => {
  const path = '/v1/records/docs/one';
  expect(await put(path, 'x', { 'if-match': '*' })).toMatchObject(refusal(412, 'CONFLICT'));
  const { etag } = (await put(path, 'first', { 'if-none-match': '*' })).headers;
  expect(etag).toBe(`"${(await node.store('docs').getEntry('one')).version}"`);
  expect((await put(path, 'x', { 'if-none-match': '*' })).status).toBe(412);
  expect((await get(path, { 'if-none-match': `"0,1", , W/${etag}` })).status).toBe(304);
  const racers = await Promise.all(['a', 'b', 'c', 'd'].map((body) => put(path, body, { 'if-match': etag })));
  expect(racers.map(({ status }) => status).sort()).toEqual([200, 412, 412, 412]);
  expect((await remove(path, { 'if-match': etag })).status).toBe(412);
  expect((await remove(path, { 'if-match': '7' })).status).toBe(400);
  expect((await remove(path, { 'if-match': '*' })).status).toBe(204);
  expect(await remove(path)).toMatchObject(refusal(404, 'NOT_FOUND'));
  expect(await remove(path, { 'if-match': etag })).toMatchObject(refusal(404, 'NOT_FOUND'));
  expect(await get(path)).toMatchObject(refusal(404, 'NOT_FOUND'));
});

test('the largest value fits, and a larger one is refused while it is still coming', async () => {
  const largest = Buffer.alloc(4 * 2 ** 20);
  expect((await put('/v1/records/large/k', largest)).status).toBe(200);
  const { sending, answered } = open(address, 'PUT', '/v1/records/large/k');
  sending.write(largest);
  sending.write('!');
  expect((await answered).statusCode).toBe(413);
  sending.destroy();
});

test('a body that is a part, or compressed, does not replace a whole value', async () => {
  await put('/v1/records/whole/k', 'all of it');
  for (const headers of [{ 'content-range': 'bytes 0-2/9' }, { 'content-encoding': 'gzip' }]) {
    expect(await put('/v1/records/whole/k', 'ALL', headers)).toMatchObject(refusal(400, 'INVALID_ARGUMENT'));
    expect(await send(address, 'POST', '/v1/files', 'ALL', headers)).toMatchObject(refusal(400, 'INVALID_ARGUMENT'));
  }
  expect((await get(`http://${address}/v1/records/whole/k`)).text).toBe('all of it');
});

test('an ordered collection is scanned by range, and a hashed store up to a limit', async () => {
  expect(await get('/v1/records/news?limit=1')).toMatchObject({ status: 200, text: '' });
  await put('/v1/records/news/a?ordered', 'A');
  for (const key of 'dbc') await put(`/v1/records/news/${key}`, key);
  const entries = linesOf((await get('/v1/records/news?lt=d&reverse&limit=2')).text);
  expect(entries).toMatchObject([{ key: 'c', value: { $bytes: 'Yw==' } }, { key: 'b' }]);
  await node.store('plain').putMany([...'abc'].map((key) => [key, 0]));
  expect(linesOf((await get('/v1/records/plain?limit=2&reverse=false')).text)).toHaveLength(2);
  for (const [query, words] of Object.entries({ 'gt=': /"gt".*hashed/, 'watch&limit=1': /"limit".*"watch"/ })) {
    const json = { code: 'INVALID_ARGUMENT', message: expect.stringMatching(words) };
    expect(await get(`/v1/records/plain?${query}`)).toMatchObject({ status: 400, json });
  }
});

test('a scan waits for a slow reader, ends with its connection, and never passes a failure off as the end', async () => {
  await put('/v1/records/endless/k', '');
  const scan = { taken: 0, isOver: false };
  const spy = vi.spyOn(node.store('endless'), 'scan').mockImplementationOnce(async function* () {
    try {
      for (;;) yield { key: String(scan.taken++), value: 'x'.repeat(2 ** 16) };
    } finally {
      scan.isOver = true;
    }
  });
  const { sending, answered } = open(address, 'GET', '/v1/records/endless');
  sending.end();
  await answered;
  await eventually(async () => {
    const before = scan.taken;
    await get('/livez');
    expect(scan.taken).toBe(before);
  });
  expect(scan).toMatchObject({ isOver: false });
  expect(scan.taken).toBeLessThan(1000);
  sending.destroy();
  await eventually(() => expect(scan.isOver).toBe(true));

  spy.mockImplementationOnce(async function* () {
    yield { key: 'k' };
    await node.store('endless').get('');
  });
  const broken = open(address, 'GET', '/v1/records/endless');
  broken.sending.end();
  let text = '';
  const answer = (await broken.answered).on('data', (chunk) => {
    text += chunk;
  });
  await new Promise((resolve) => answer.on('error', resolve));
  expect(linesOf(text)).toMatchObject([{ key: 'k' }, { error: { code: 'INVALID_ARGUMENT' } }]);
});

test('a watch sends events, and stops polling when its connection drops', async () => {
  const store = net.nodes[1].store('feed');
  await store.put('k', 1);
  const { sending, answered } = open(address, 'GET', '/v1/records/feed?watch&key=k&initial');
  sending.end();
  let text = '';
  (await answered)
    .on('error', () => {})
    .on('data', (chunk) => {
      text += chunk;
    });
  await eventually(() =>
    expect(text).toMatch(/event: put\ndata: {"type":"put","key":"k","value":1,"version":\d+}\n\n/),
  );
  await store.delete('k');
  await eventually(() => expect(text).toContain('event: delete\n'));
  expect(await metric('weftnet_operations_in_flight')).toBeGreaterThan(0);
  sending.destroy();
  await eventually(async () => expect(await metric('weftnet_operations_in_flight')).toBe(0));
});

test('a file is added, read whole and in ranges, and removed', async () => {
  const bytes = randomBytes(2 ** 20 + 100);
  const added = await send(address, 'POST', '/v1/files', bytes);
  expect(added).toMatchObject({ status: 201, json: { size: bytes.length } });
  const path = added.headers.location;
  const whole = await get(path);
  expect(whole.bytes.equals(bytes)).toBe(true);
  expect(whole.headers).toMatchObject({
    'content-type': 'application/octet-stream',
    'x-content-type-options': 'nosniff',
  });
  expect((await send(address, 'HEAD', path)).headers['content-length']).toBe(String(bytes.length));
  for (const [range, start, end] of [
    ['5-9', 5, 9],
    ['1048570-', 1048570, 1048675],
    ['-10', 1048666, 1048675],
    ['1048675-9999999', 1048675, 1048675],
  ]) {
    const headers = { 'content-range': `bytes ${start}-${end}/${bytes.length}` };
    expect(await get(path, { range: `bytes=${range}` })).toMatchObject({
      status: 206,
      headers,
      bytes: bytes.subarray(start, end + 1),
    });
  }
  expect((await get(path, { range: `bytes=${bytes.length}-` })).status).toBe(416);
  expect((await get(path, { range: 'bytes=5-9', 'if-range': '"other"' })).status).toBe(200);
  expect((await send(address, 'HEAD', path, undefined, { range: 'bytes=5-9' })).status).toBe(200);
  expect((await remove(path, { 'if-match': '"other"' })).status).toBe(412);
  expect(linesOf((await get('/v1/files')).text)).toMatchObject([{ id: added.json.id, copies: 3 }]);
  expect(await metric('weftnet_file_bytes{kind="pinned"}')).toBe(bytes.length);
  expect(await metric('weftnet_network_bytes_total{direction="sent"}')).toBeGreaterThan(bytes.length);
  expect((await remove(path)).status).toBe(204);
  expect(await get(path)).toMatchObject(refusal(404, 'NOT_FOUND'));
  expect(await get('/v1/files/nonsense')).toMatchObject(refusal(400, 'INVALID_ARGUMENT'));
  const empty = await send(address, 'POST', '/v1/files', '');
  expect(await get(empty.headers.location)).toMatchObject({ status: 200, text: '' });
  await remove(empty.headers.location);
});

test('an upload that is refused halfway is told why, and one that breaks off adds nothing', async () => {
  const refused = open(address, 'POST', '/v1/files?copies=0', { 'content-length': 1000 });
  refused.sending.write('half');
  const answer = await refused.answered;
  expect([answer.statusCode, String(await answer.toArray())]).toEqual([400, expect.stringContaining('copies')]);
  refused.sending.destroy();

  const add = vi.spyOn(node.files, 'add');
  const { sending, answered } = open(address, 'POST', '/v1/files', { 'content-length': 1000 });
  answered.catch(() => {});
  sending.write('half');
  await eventually(() => expect(add).toHaveBeenCalled());
  sending.destroy();
  await expect(add.mock.results[0].value).rejects.toThrow();
  expect((await get('/v1/files')).text).toBe('');
});

test('routes are those of the real lookups', async () => {
  for (const key of 'abcdefgh') {
    const { path, owner } = (await get(`/v1/trace?key=${key}`)).json;
    const { member, hops } = await node.ring.successor(key);
    expect([path[0].id, path.at(-1), path.length - 1]).toEqual([node.id, member, hops]);
    expect(owner).toHaveProperty('address');
  }
  await net.nodes[2].objects.publish('model');
  expect((await get('/v1/trace?overlay=tapestry&key=model')).json.holder.id).toBe(net.nodes[2].id);
  const absent = (await get('/v1/trace?overlay=tapestry&key=absent')).json;
  expect(absent.holder).toBeUndefined();
  expect(absent.path.at(-1)).toEqual((await node.tapestry.locator.trail(absent.digits, 0)).root);
  await node.ordered('words').put('k', 1);
  expect((await get('/v1/trace?overlay=skip-graph&name=words&key=k')).json.buckets).toMatchObject([
    { start: '', leader: {} },
  ]);
  expect(await get('/v1/trace?overlay=skip-graph&name=unused&key=k')).toMatchObject(refusal(404, 'NOT_FOUND'));
});

test("the metrics time the library's own calls, and a scrape takes no census", async () => {
  const name = 'weftnet_operation_duration_seconds_count{operation="call"}';
  await node.call('k', 'missing', undefined, { timeoutMs: 50 }).catch(() => {});
  const call = vi.spyOn(node, 'status');
  expect(await metric(name)).toBe(1);
  const atMost = (le) => metric(`weftnet_operation_duration_seconds_bucket{le="${le}",operation="call"}`);
  expect([await atMost(0.025), await atMost('+Inf')]).toEqual([0, 1]);
  expect(await metric('weftnet_shards_held')).toBeGreaterThan(0);
  expect((await get('/metrics')).text).toMatch(/weftnet_operation_failures_total{operation="call",code="\w+"} 1/);
  expect(call).not.toHaveBeenCalled();
  const series = (await get('/metrics')).text.match(/^\w\S*/gm);
  expect(series).toEqual([...new Set(series)]);
});

test('closing ends watches and leaves the node as it was, and bad options are refused', async () => {
  const other = net.nodes[1];
  const server = closedAfterTest(await serveHttp(other, { listen: '127.0.0.1:0', token }));
  const { sending, answered } = open(server.address, 'GET', '/v1/records/feed?watch&key=k');
  sending.end();
  const events = (await answered).toArray();
  await server.close();
  expect(String(await events)).toBe(': listening\n\n');
  expect(other.router.context.count.observers).toEqual([]);

  const listen = '127.0.0.1:0';
  await expect(serveHttp(other, { listen: address })).rejects.toThrow(address);
  await expect(serveHttp(other, { listen, token: net.secret })).rejects.toThrow("must not be the mesh's secret");
  await expect(serveHttp(other, { listen, token: '' })).rejects.toThrow('`token`');
  await expect(serveHttp(await startClient({ secret: net.secret, seeds: [node.address] }), { listen })).rejects.toThrow(
    'not a client',
  );
});
