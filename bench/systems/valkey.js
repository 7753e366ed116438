import { until } from '../until.js';

const program = 'valkey-server';
const host = '127.0.0.1';
const slots = 16_384;

async function freePorts(site, count) {
  return (await site.addresses(count)).map((address) => Number(address.split(':')[1]));
}

function serve(site, port, settings = {}) {
  const label = `valkey-${port}`;
  const all = { bind: host, port, dir: site.folder(label), save: '', ...settings };
  const flags = Object.entries(all).flatMap(([name, value]) => [`--${name}`, ...[value].flat().map(String)]);
  return site.server(label, program, flags, { ready: /Ready to accept connections/ });
}

async function open(port, options) {
  const { Redis } = await import('ioredis');
  const connection = new Redis({ host, port, lazyConnect: true, ...options });
  await connection.connect();
  return connection;
}

const clientOf = (redis) => ({
  put: (key, value) => redis.set(key, value),
  get: (key) => redis.get(key),
  broadcast: (value) => redis.publish('bench', value),
  async subscribe(hear) {
    // A subscribed connection takes no other command.
    await redis
      .duplicate()
      .on('message', (_, value) => hear(value))
      .subscribe('bench');
  },
});

const replicated = {
  name: 'valkey-replicated',
  program,
  guarantees:
    'A primary and two replicas. No TLS; appendfsync always, and WAIT 1 sent with each write, on one connection per ' +
    'operation in flight. There is no consensus, so a failover can lose an acknowledged write.',

  async start(site) {
    const [primary, ...replicas] = await freePorts(site, 3);
    const durable = { appendonly: 'yes', appendfsync: 'always', 'repl-diskless-sync-delay': 0 };
    await serve(site, primary, durable);
    await Promise.all(replicas.map((port) => serve(site, port, { ...durable, replicaof: [host, primary] })));
    return primary;
  },

  async connect(port, inFlight) {
    // WAIT blocks its connection.
    const lanes = await Promise.all(Array.from({ length: inFlight }, () => open(port)));
    await until(async () => (await lanes[0].info('replication')).match(/state=online/g)?.length === 2);
    const replicate = async (write) => {
      const [[writeError, result], [waitError, copies]] = await write.wait(1, 0).exec();
      if (!(copies >= 1) || writeError) throw writeError ?? waitError ?? new Error('No replica has the write.');
      return result;
    };
    return {
      put: (key, value, lane) => replicate(lanes[lane].pipeline().set(key, value)),
      increment: (key, lane) => replicate(lanes[lane].pipeline().incr(key)),
      get: (key, lane) => lanes[lane].get(key),
    };
  },
};

const single = (options) => ({
  name: 'valkey-single',
  guarantees:
    'One server. No TLS; one copy, in memory; one ioredis connection. A broadcast is lost if a connection drops.',
  async start(site) {
    const [port] = await freePorts(site, 1);
    await serve(site, port);
    return port;
  },
  connect: async (port) => clientOf(await open(port, options)),
});

const cluster = (options) => ({
  name: 'valkey-cluster',
  guarantees: 'Three primaries. No TLS; one copy, in memory; one ioredis connection to each.',

  async start(site) {
    const ports = await freePorts(site, 6);
    const nodes = [0, 1, 2].map((n) => ({ port: ports[n], busPort: ports[n + 3] }));
    await Promise.all(
      nodes.map(({ port, busPort }) => serve(site, port, { 'cluster-enabled': 'yes', 'cluster-port': busPort })),
    );
    return nodes;
  },

  async connect(nodes) {
    const admins = await Promise.all(nodes.map(({ port }) => open(port)));
    const firstSlot = (n) => Math.floor((n * slots) / nodes.length);
    for (const [n, admin] of admins.entries()) {
      await admin.cluster('ADDSLOTSRANGE', firstSlot(n), firstSlot(n + 1) - 1);
      await admin.cluster('SET-CONFIG-EPOCH', n + 1);
    }
    for (const { port, busPort } of nodes.slice(1)) await admins[0].cluster('MEET', host, port, busPort);
    for (const admin of admins) await until(async () => (await admin.cluster('INFO')).includes('cluster_state:ok'));
    const { Cluster } = await import('ioredis');
    return clientOf(new Cluster([{ host, port: nodes[0].port }], options));
  },
});

function plainAndPipelined(make) {
  const plain = { program, ...make({}) };
  const name = `${plain.name}-pipelined`;
  const guarantees = `As ${plain.name}, with ioredis's enableAutoPipelining.`;
  return [plain, { program, ...make({ enableAutoPipelining: true }), name, guarantees }];
}

export default [replicated, ...plainAndPipelined(cluster), ...plainAndPipelined(single)];
