// Writes the data folder and the backup in `1/`: `npx tsx test/formats/write.ts`.
// They stand for what users have on their disks, so once a format is released they must never be written again.
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { silentLogger } from '../../src/core/tasks.ts';
import { backUp } from '../../src/node/operations/backup.ts';
import { startNode } from '../../src/node/start.ts';
import { realFileSystem } from '../../src/platform/file-system.ts';
import { openStorage } from '../../src/platform/open-storage.ts';
import { realPorts } from '../../src/platform/ports.ts';
import { centuryMs, fence, files, news, users } from './contents.ts';

const target = fileURLToPath(new URL('1/', import.meta.url));
const dataDir = mkdtempSync(join(tmpdir(), 'weftnet-format-'));
const tuning = { initialShards: 4, shardsPerNode: 1, bucketBytes: 600 };
/** A node that starts from the folder first asks at its last address, which must be nobody's. */
const noPort = '127.0.0.1:0';

async function start() {
  const settings = {
    seeds: () => [],
    listen: '127.0.0.1:0',
    advertise: () => noPort,
    logger: silentLogger,
    tuning,
  };
  const ports = { ...realPorts(['no secret is kept in a data folder']), fileSystem: realFileSystem };
  return startNode(settings, { ...ports, storage: await openStorage(dataDir) });
}

const first = await start();
await first.store('users').putMany([...users, ['deleted', 1]]);
await first.store('cache').put('lasting', 1, { ttlMs: centuryMs });
await first.store('counters').increment('visits', 40, { fence });
await first.ordered('news').putMany(news);
await first.ordered('emptied').put('a', 1);
await first.ordered('emptied').delete('a');
await first.store('users').watch();
for (const bytes of files) await first.files.add(bytes);
while ((await first.status()).shards < tuning.initialShards + 5) await setTimeout(100);
await first.close();

// A restart moves all that into a table. What follows is copied as a crash would leave it: in the journal.
const node = await start();
await node.store('users').delete('deleted');
await node.store('counters').increment('visits', 2);
await node.store('cache').put('brief', 1, { ttlMs: 1000 });
rmSync(target, { recursive: true, force: true });
const isKept = (path: string) => !/^(?:\.gitignore|lock|LOCK|LOG.*)$/.test(basename(path));
cpSync(dataDir, join(target, 'data'), { recursive: true, filter: isKept });
await backUp(node, realFileSystem, join(target, 'mesh.backup'));
await node.close();
rmSync(dataDir, { recursive: true });
await setTimeout(1000);
