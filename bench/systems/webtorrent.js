import { once } from 'node:events';
import { dirname, join } from 'node:path';
import { writeLargeFile } from '../large-file.js';

/** Nothing that would look for peers, or for a router, beyond the one address that it is given. */
const loopbackOnly = {
  dht: false,
  tracker: false,
  lsd: false,
  utPex: false,
  natUpnp: false,
  natPmp: false,
  webSeeds: false,
  utp: false,
};

async function newClient() {
  const { default: WebTorrent } = await import('webtorrent');
  return new WebTorrent(loopbackOnly);
}

export default [
  {
    name: 'webtorrent',
    guarantees:
      'Three seeding processes. Unencrypted TCP; pieces are checked with SHA-1; the result is not synced to disk.',

    async start(site) {
      const source = await writeLargeFile(site);
      const seeds = await Promise.all([0, 1, 2].map(() => site.host(source)));
      return { source, torrentFile: seeds[0].torrentFile, ports: seeds.map(({ port }) => port) };
    },

    async host(source) {
      const client = await newClient();
      const torrent = client.seed(source, { announceList: [], path: dirname(source) });
      await once(torrent, 'seed');
      return { torrentFile: Buffer.from(torrent.torrentFile).toString('base64'), port: client.torrentPort };
    },

    connect: async ({ source, torrentFile, ports }) => ({
      source,
      async prepareFetch(folder) {
        const client = await newClient();
        return {
          async fetch() {
            const torrent = client.add(Buffer.from(torrentFile, 'base64'), { path: folder });
            await once(torrent, 'ready');
            for (const port of ports) torrent.addPeer(`127.0.0.1:${port}`);
            await once(torrent, 'done');
            return join(folder, torrent.name);
          },
          close: () => new Promise((resolve) => client.destroy(resolve)),
        };
      },
    }),
  },
];
