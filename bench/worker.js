// A process that is one system's client, or hosts its nodes. No two systems share a heap or compiled code.

import { inFlight, rows } from './rows.js';
import { systems } from './systems.js';

const system = systems.get(process.argv[2]);
let runRound;

const methods = {
  host: (settings) => system.host(settings),
  async prepare({ row, access, keys, trace }) {
    const client = await system.connect(access, inFlight);
    runRound = await rows.find(({ name }) => name === row).workload.prepare(client, { keys, trace, inFlight });
  },
  run: async ({ script, name, settings }) => (await import(script))[name](settings),
  round: (seconds) => runRound(seconds),
};

// A failure ends the process, and the parent reports what it printed.
process.on('message', async ({ method, argument }) => process.send({ result: await methods[method](argument) }));

// Node writes a CPU profile on `exit`, but not when a signal ends it.
for (const event of ['SIGTERM', 'disconnect']) process.on(event, () => process.exit());
