// A node in a process of its own, which does what processes.test.ts asks of it.
import { setTimeout as sleep } from 'node:timers/promises';
import { createNode } from 'weftnet';

let node;
let firstTenancy;

const handlers = {
  async count({ key, fence }) {
    await sleep(5);
    return node.store('calls').increment(key, 1, { fence });
  },
};

const methods = {
  async start(options) {
    node = await createNode({ ...options, handlers });
    return node.id;
  },
  async load(callers) {
    let loads = 0;
    const load = () => sleep(200, `load ${++loads} of ${node.id}`);
    const all = Array.from({ length: callers }, () => node.store('cache').getOrLoad('key', load));
    return { values: await Promise.all(all), loads };
  },
  own(key) {
    node.own(key, async (tenancy) => {
      firstTenancy ??= tenancy;
      await node.store('docs').update(key, () => node.id, { fence: tenancy.fence });
    });
  },
  async writeAsBefore(key) {
    const { fence, lost } = firstTenancy;
    const code = await node
      .store('docs')
      .put(key, 'stale', { fence })
      .catch((error) => error.code);
    return { code, isLost: lost.aborted };
  },
  close: () => node.close(),
};

process.on('message', async ([method, argument]) => process.send({ result: await methods[method](argument) }));
process.on('disconnect', () => process.exit());
