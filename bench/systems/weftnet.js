import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { writeLargeFile } from '../large-file.js';
import { objectNames } from '../objects.js';
import { until } from '../until.js';

export const command = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const library = () => import('../../dist/index.js');
const defaults = 'TLS; a write is on the disks of two of three replicas before it is acknowledged; linearizable.';

async function plan(site, size) {
  return { seeds: await site.addresses(size), secret: randomBytes(32).toString('hex') };
}

async function connect({ seeds, secret, kind = 'store' }) {
  const client = await (await library()).connect({ seeds, secret });
  await until(async () => {
    const { nodes, unavailable, underReplicated } = await client.status();
    return nodes === seeds.length && unavailable === 0 && underReplicated === 0;
  });
  const store = client[kind]('bench');
  const pour = async (stream, hear) => {
    for await (const item of stream) hear(item);
  };
  return {
    call: (key, value) => client.call(key, 'echo', value),
    increment: (key) => store.increment(key),
    broadcast: (value) => client.broadcast('bench', value),
    subscribe: async (hear) => void pour(await client.subscribe('bench'), hear),
    watch: async (hear) => void pour(await store.watch(), ({ value }) => hear(value)),
    files: client.files,
    locate: async (n) => (await client.objects.locate(objectNames[n]))?.address === seeds[n % seeds.length],
    put: (key, value) => store.put(key, value),
    putMany: (entries) => store.putMany(entries),
    get: (key) => store.get(key),
    async scan() {
      const entries = [];
      for await (const entry of store.scan()) entries.push(entry);
      return entries;
    },
  };
}

async function serveThree(site) {
  const { seeds, secret } = await plan(site, 3);
  const options = { ready: /"event":"ready"/, env: { WEFTNET_SECRET: secret } };
  await Promise.all(
    seeds.map((address, n) => {
      const flags = ['--listen', address, '--seeds', seeds.join(), '--data-dir', site.folder(`node-${n}`)];
      return site.nodeServer(`node-${n}`, [command, 'serve', '--json', ...flags], options);
    }),
  );
  return { seeds, secret };
}

export default [
  {
    name: 'weftnet',
    guarantees: `Three server processes. ${defaults} A hashed store's scan is unordered, and is not a snapshot. A broadcast is replicated like a write, so it survives a failover.`,
    start: serveThree,
    connect,
  },
  {
    name: 'weftnet-ordered',
    guarantees: `Three server processes, and an ordered collection. ${defaults} A scan is in key order, and is not a snapshot.`,
    start: async (site) => ({ ...(await serveThree(site)), kind: 'ordered' }),
    connect,
  },
  {
    name: 'weftnet-handlers',
    guarantees: "Three server processes. TLS; a call runs at most once, on the key's owner, under its lease.",
    async start(site) {
      const access = await plan(site, 3);
      await Promise.all(
        access.seeds.map((listen, n) => site.host({ ...access, listen, dataDir: site.folder(`node-${n}`) })),
      );
      return access;
    },
    async host(options) {
      await (await library()).createNode({ ...options, handlers: { echo: (_, value) => value } });
    },
    connect,
  },
  {
    name: 'weftnet-16',
    guarantees: `Sixteen nodes in one process, as for hyperdht. ${defaults} A locate ends by asking the publisher.`,
    async start(site) {
      const access = await plan(site, 16);
      await site.host({ ...access, folder: site.folder('nodes') });
      return access;
    },
    async host({ seeds, secret, folder }) {
      const { createNode } = await library();
      const start = (listen, n) => createNode({ secret, seeds, listen, dataDir: join(folder, `${n}`) });
      const nodes = await Promise.all(seeds.map(start));
      await Promise.all(objectNames.map((name, n) => nodes[n % nodes.length].objects.publish(name)));
    },
    connect,
  },
  {
    name: 'weftnet-files',
    guarantees:
      'Three server processes, each with a copy. TLS; chunks are checked with SHA-256; the result is synced to disk.',
    start: async (site) => ({ ...(await serveThree(site)), source: await writeLargeFile(site) }),
    async connect(access) {
      const { files } = await connect(access);
      const { id } = await files.add(access.source);
      const prepareFetch = (folder) => {
        const path = join(folder, 'large.bin');
        return { fetch: () => files.fetch(id, path).then(() => path) };
      };
      return { source: access.source, prepareFetch };
    },
  },
];
