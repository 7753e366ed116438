import { until } from '../until.js';

export default [
  {
    name: 'etcd',
    program: 'etcd',
    guarantees:
      'Three members. No TLS; a write is on two disks before it is acknowledged; linearizable. A scan is one ordered ' +
      'snapshot. The client, etcd3, talks straight to the leader, and its gRPC stack limits these figures.',

    async start(site) {
      const urls = (await site.addresses(6)).map((address) => `http://${address}`);
      const members = [0, 1, 2].map((n) => ({ name: `member-${n}`, clientUrl: urls[n], peerUrl: urls[n + 3] }));
      const cluster = members.map(({ name, peerUrl }) => `${name}=${peerUrl}`).join();
      await Promise.all(
        members.map(({ name, clientUrl, peerUrl }) => {
          const flags = [
            `--name=${name}`,
            `--data-dir=${site.folder(name)}`,
            `--listen-client-urls=${clientUrl}`,
            `--advertise-client-urls=${clientUrl}`,
            `--listen-peer-urls=${peerUrl}`,
            `--initial-advertise-peer-urls=${peerUrl}`,
            `--initial-cluster=${cluster}`,
          ];
          return site.server(name, 'etcd', flags, { ready: /ready to serve client requests/ });
        }),
      );
      return members.map(({ clientUrl }) => clientUrl);
    },

    async connect(urls) {
      const { Etcd3 } = await import('etcd3');
      const clients = urls.map((hosts) => new Etcd3({ hosts, grpcOptions: { 'grpc.enable_http_proxy': 0 } }));
      const etcd = await until(async () => {
        const statuses = await Promise.all(clients.map((client) => client.maintenance.status()));
        return clients[statuses.findIndex(({ header, leader }) => header.member_id === leader)];
      });
      return {
        put: (key, value) => etcd.put(key).value(value).exec(),
        async putMany(entries) {
          const success = await Promise.all(entries.map(([key, value]) => etcd.put(key).value(value).op()));
          await etcd.kv.txn({ success });
        },
        get: (key) => etcd.get(key).string(),
        async watch(hear) {
          const watcher = await etcd.watch().prefix('key-').create();
          watcher.on('put', ({ value }) => hear(value.toString()));
        },
        async scan() {
          const { kvs } = await etcd.getAll().exec();
          return kvs.map(({ key, value }) => ({ key: key.toString(), value: value.toString() }));
        },
      };
    },
  },
];
