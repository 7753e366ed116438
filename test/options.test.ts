import { describe, expect, test } from 'vitest';
import { addressToAdvertise } from '../src/node/advertise.ts';
import { clientConfig, nodeConfig } from '../src/node/options.ts';
import { realRoutes } from '../src/platform/routes.ts';

const [secret, second, third] = ['one', 'two', 'three'].map((word) => `${word}-0123456789abcdef0123456789abcdef`);
const around = (variables = {}, files = {}) => ({
  variable: (name) => variables[name],
  readFile: (path) => files[path],
  machineName: () => 'machine-1',
});
const file = (options) => ({ 'weftnet.json': JSON.stringify(options) });

function messageOf(attempt) {
  try {
    attempt();
  } catch (error) {
    expect(error.code).toBe('INVALID_ARGUMENT');
    return error.message;
  }
  return 'accepted';
}

describe('options', () => {
  test('a secret is all that a node needs', () => {
    const defaults = { seeds: [], listen: '127.0.0.1:7946', dataDir: './weftnet-data', local: false };
    expect(nodeConfig({ secret }, around())).toMatchObject({ secrets: [secret], ...defaults });
    expect(nodeConfig({ secret, local: true }, around()).listen).toBe('127.0.0.1:0');
  });

  test('workers in a wider mesh are a zone of their own, unless they are given one', () => {
    const zoneOf = (options) => nodeConfig({ secret, ...options }, around()).zone;
    expect(zoneOf({ local: true, seeds: ['a'] })).toBe('machine-1');
    expect(zoneOf({ local: true, seeds: ['a'], zone: 'z' })).toBe('z');
    expect([zoneOf({ local: true }), zoneOf({ seeds: ['a'] })]).toEqual([undefined, undefined]);
  });

  test('options win over variables, which win over the file, one option at a time', () => {
    const surroundings = around(
      { WEFTNET_SECRET: second, WEFTNET_SEEDS: 'a, [::1],b:1,a:7946', WEFTNET_DATA_DIR: 'd', WEFTNET_ZONE: '' },
      file({ secret: third, seeds: ['file'], zone: 'z' }),
    );
    expect(nodeConfig({ secret, dataDir: null, zone: undefined }, surroundings)).toMatchObject({
      secrets: [secret],
      seeds: ['a:7946', '[::1]:7946', 'b:1'],
      dataDir: null,
      zone: 'z',
    });
    expect(nodeConfig({ seeds: [] }, surroundings)).toMatchObject({ secrets: [second], seeds: [], dataDir: 'd' });
    expect(clientConfig({}, around({}, file({ secret, seeds: ['x:1'], zone: 'z' }))).seeds).toEqual(['x:1']);
  });

  test('every variable is read, and others that start with WEFTNET_ are left alone', () => {
    const variables = {
      WEFTNET_SECRET_FILE: 'keys',
      WEFTNET_LISTEN: '[::]:1',
      WEFTNET_ADVERTISE: 'me:2',
      WEFTNET_EXPECT: '3',
      WEFTNET_LOCAL: 'TRUE',
      WEFTNET_PORT: 'tcp://10.0.0.1:7946',
    };
    const config = nodeConfig({}, around(variables, { keys: `${secret}\r\n${second}\n` }));
    expect(config).toMatchObject({
      secrets: [secret, second],
      listen: '[::]:1',
      advertise: 'me:2',
      expect: 3,
      local: true,
    });
  });

  test('a secret is the same with a line break after it, and a source that is not needed is not read', () => {
    const broken = around({ WEFTNET_SECRET: 'short' }, { 'weftnet.json': '{' });
    expect(clientConfig({ secret: `${secret}\n`, seeds: ['a'] }, broken).secrets).toEqual([secret]);
  });

  test.each([
    [{ secret: undefined }, 'No secret is set'],
    [{ secret: 'short' }, '32 characters'],
    [{ secret: [] }, '32 characters'],
    [{ seed: ['a'] }, 'no option `seed`'],
    [{ constructor: 1 }, 'no option `constructor`'],
    [{ seeds: 'a:1' }, '`seeds`'],
    ...['http://a:1', 'a:0', 'a:70000', '0.0.0.0:1', '7946', '::1', ''].map((seed) => [{ seeds: [seed] }, '`seeds`']),
    [{ listen: 7946 }, '`listen`'],
    [{ listen: ':7946' }, '`listen`'],
    [{ advertise: '0.0.0.0:7946' }, 'wildcard'],
    [{ advertise: '[::]:7946' }, 'wildcard'],
    [{ expect: 1.5 }, '`expect`'],
    [{ dataDir: '' }, '`dataDir`'],
    [{ local: true, dataDir: null }, '`dataDir` cannot be null'],
    [{ logger: {} }, '`logger`'],
    [{ signal: new AbortController() }, '`signal`'],
    [{ timeoutMs: Number.NaN }, '`timeoutMs`'],
  ])('createNode refuses %j', (options, words) => {
    expect(messageOf(() => nodeConfig({ secret, ...options }, around()))).toContain(words);
  });

  test('connect needs seeds, and takes no option of a node', () => {
    expect(messageOf(() => clientConfig({ secret }, around()))).toContain('No seeds');
    expect(messageOf(() => clientConfig({ secret, listen: 'a:1' }, around()))).toContain('no option `listen`');
    expect(messageOf(() => clientConfig(secret, around()))).toContain('must be an object');
  });

  test.each([
    [{ WEFTNET_SECRET: secret, WEFTNET_EXPECT: 'three' }, {}, 'WEFTNET_EXPECT must be'],
    [{ WEFTNET_SECRET: secret, WEFTNET_LOCAL: 'maybe' }, {}, 'WEFTNET_LOCAL must be'],
    [{ WEFTNET_SECRET: secret, WEFTNET_SECRET_FILE: 'keys' }, { keys: secret }, 'only one'],
    [{ WEFTNET_SECRET_FILE: secret }, {}, 'WEFTNET_SECRET_FILE'],
    [{ WEFTNET_SECRET_FILE: 'keys' }, { keys: '\n' }, 'The secret in keys'],
    [{}, { 'weftnet.json': `{"secret": ${secret}}` }, 'not valid JSON'],
    [{}, file({ secrets: secret }), 'weftnet.json has no option `secrets`'],
    [{}, file({ secret, expect: secret }), '`expect` of weftnet.json'],
  ])('a bad variable or file is named, and the secret is not (%#)', (variables, files, words) => {
    const message = messageOf(() => nodeConfig({}, around(variables, files)));
    expect(message).toContain(words);
    expect(message).not.toContain('0123');
  });
});

describe('the address to advertise', () => {
  const names = {
    app: ['10.0.0.9:1'],
    app6: ['[fd00::9]:1'],
    me: ['10.0.0.2:1'],
    lo: ['127.0.0.1:1'],
    lo6: ['[::1]:1'],
  };
  const one = ['10.0.0.2', 'fd00::2'];
  const several = ['172.17.0.1', ...one];
  const choose = (bound, seeds, hosts, advertise) =>
    addressToAdvertise(bound, {
      advertise,
      seeds,
      transport: { resolve: async (seed) => names[seed] ?? [] },
      routes: { externalHosts: () => hosts, localHostToward: async ({ host }) => host.replace(/9$/, '2') },
    });

  test.each([
    ['the bound address', '10.0.0.2:5', ['app'], several, '10.0.0.2:5'],
    ['the route to a seed', '0.0.0.0:5', ['unknown', 'lo', 'app6', 'app'], several, '10.0.0.2:5'],
    ['the route to a seed on IPv6', '[::]:5', ['app6'], several, '[fd00::2]:5'],
    ['the only interface', '[::]:5', [], one, '10.0.0.2:5'],
    ['the only interface, while a seed may yet resolve elsewhere', '0.0.0.0:5', ['lo', 'unknown'], one, '10.0.0.2:5'],
    ['loopback, when the seeds are', '0.0.0.0:5', ['lo'], several, '127.0.0.1:5'],
    ['IPv6 loopback, when the seeds are', '[::]:5', ['lo6'], several, '[::1]:5'],
    ['loopback, when there is nothing else', '0.0.0.0:5', [], [], '127.0.0.1:5'],
    ['loopback, when the seed is this machine', '127.0.0.1:5', ['me'], one, '127.0.0.1:5'],
  ])('is %s', async (_what, bound, seeds, hosts, expected) => {
    expect(await choose(bound, seeds, hosts)).toBe(expected);
  });

  test('is what the user says, with the bound port if none is given', async () => {
    expect(await choose('0.0.0.0:5', [], several, 'mapped:80')).toBe('mapped:80');
    expect(await choose('0.0.0.0:5', [], several, 'me')).toBe('me:5');
  });

  test('is not guessed: the error names the option to set', async () => {
    await expect(choose('0.0.0.0:5', ['unknown'], several)).rejects.toThrow(/172.17.0.1, 10.0.0.2.*`advertise`/);
    await expect(choose('127.0.0.1:5', ['app'], one)).rejects.toThrow('`listen`');
  });

  test('comes from a real route, to a port where nothing need listen', async () => {
    expect(await realRoutes.localHostToward({ host: '127.0.0.1', port: 9 })).toBe('127.0.0.1');
    expect(realRoutes.externalHosts()).not.toContain('127.0.0.1');
  });
});
