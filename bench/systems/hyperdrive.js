import { once } from 'node:events';
import { createReadStream, createWriteStream } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { writeLargeFile } from '../large-file.js';

const host = '127.0.0.1';
const name = '/large.bin';

async function openDrive(folder, key) {
  const [{ default: Corestore }, { default: Hyperdrive }] = await Promise.all([
    import('corestore'),
    import('hyperdrive'),
  ]);
  const store = new Corestore(folder);
  const drive = new Hyperdrive(store, key && Buffer.from(key, 'hex'));
  await drive.ready();
  return { store, drive };
}

function replicate(store, socket, isInitiator) {
  const stream = store.replicate(isInitiator);
  for (const end of [socket.setNoDelay(true), stream]) end.on('error', () => {});
  socket.pipe(stream).pipe(socket);
  return socket;
}

/** Starts the download of every block at once, which is faster than letting the stream ask for them. */
async function download({ store, drive }, ports) {
  const sockets = ports.map((port) => replicate(store, connect(port, host), true));
  while (drive.core.length < 2) await once(drive.core, 'append');
  const blobs = await drive.getBlobs();
  const { blockOffset, blockLength } = (await drive.entry(name)).value.blob;
  return { sockets, whole: blobs.core.download({ start: blockOffset, length: blockLength }) };
}

export default [
  {
    name: 'hyperdrive',
    guarantees:
      'Three serving processes. Encrypted with Noise over TCP; blocks are checked against a signed Merkle tree. The ' +
      'client keeps them in a store of its own as well, and the result is not synced to disk.',

    async start(site) {
      const source = await writeLargeFile(site);
      const { key, port } = await site.host({ folder: site.folder('origin'), source });
      const mirrors = await Promise.all(
        [1, 2].map((n) => site.host({ folder: site.folder(`mirror-${n}`), key, port })),
      );
      return { source, key, ports: [port, ...mirrors.map((mirror) => mirror.port)] };
    },

    async host({ folder, source, key, port }) {
      const { store, drive } = await openDrive(folder, key);
      if (source) await pipeline(createReadStream(source), drive.createWriteStream(name));
      else await (await download({ store, drive }, [port])).whole.done();
      const server = createServer((socket) => replicate(store, socket, false)).listen(0, host);
      await once(server, 'listening');
      return { key: drive.key.toString('hex'), port: server.address().port };
    },

    connect: async ({ source, key, ports }) => ({
      source,
      async prepareFetch(folder) {
        const opened = await openDrive(join(folder, 'store'), key);
        let sockets = [];
        return {
          async fetch() {
            const path = join(folder, name);
            ({ sockets } = await download(opened, ports));
            await pipeline(opened.drive.createReadStream(name), createWriteStream(path));
            return path;
          },
          async close() {
            for (const socket of sockets) socket.destroy();
            await opened.drive.close();
          },
        };
      },
    }),
  },
];
