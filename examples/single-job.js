// A job that runs on exactly one node, and moves when that node dies. Run it: node examples/single-job.js
import { setInterval } from 'node:timers/promises';
import { connect } from 'weftnet';
import { createTestnet } from 'weftnet/testnet';

function keepReporting(node) {
  node.own('report', async ({ fence, lost }) => {
    for await (const _ of setInterval(200, undefined, { signal: lost })) {
      // With the fence, a node that was paused and replaced cannot write when it wakes.
      await node.store('jobs').update('report', (last) => ({ run: (last?.run ?? 0) + 1, by: node.address }), { fence });
    }
  });
}

// In production, each process has one node, from createNode().
const net = await createTestnet({ size: 3 });
const bystander = await connect({ secret: net.secret, seeds: net.nodes.map(({ address }) => address) });
const reports = await bystander.store('jobs').watch({ key: 'report' });
net.nodes.forEach(keepReporting);

for await (const { value } of reports) {
  console.log(`Run ${value.run} on ${value.by}`);
  if (value.run === 8) break;
  if (value.run !== 3) continue;
  console.log(`Crashing ${value.by}`);
  await net.crash(net.nodes.find(({ address }) => address === value.by));
}
await bystander.close();
await net.close();
