import { expectValue, record, throughput } from './workloads.js';

const counterCount = 1000;

export const call = throughput((client) => {
  let made = 0;
  return {
    async operate() {
      const entry = record(made++);
      expectValue(entry, await client.call(...entry));
    },
  };
});

export const increment = throughput((client) => {
  const counters = Array.from({ length: counterCount }, (_, n) => ({ key: `key-${n}`, times: 0, total: 0 }));
  return {
    async operate(lane) {
      const counter = counters[Math.floor(Math.random() * counterCount)];
      const count = await client.increment(counter.key, lane);
      counter.times++;
      counter.total += count;
    },
    // Answers come in any order, but those of one counter must add up to 1 + 2 + ... + n.
    check() {
      const wrong = counters.find(({ times, total }) => total !== (times * (times + 1)) / 2);
      if (wrong) throw new Error(`Wrong counts for ${wrong.key}.`);
    },
  };
});

/** An operation ends when its value has been both acknowledged and heard. */
function delivery(listen, send) {
  return throughput(async (client) => {
    const awaited = new Map();
    let sent = 0;
    await listen(client, (value) => {
      if (!awaited.has(value)) throw new Error(`Heard ${value}, which was not sent or has been heard before.`);
      awaited.get(value)();
      awaited.delete(value);
    });
    return {
      operate(lane) {
        const [key, value] = record(sent++);
        return Promise.all([new Promise((heard) => awaited.set(value, heard)), send(client, key, value, lane)]);
      },
    };
  });
}

export const broadcast = delivery(
  (client, hear) => client.subscribe(hear),
  (client, _, value) => client.broadcast(value),
);

export const watch = delivery(
  (client, hear) => client.watch(hear),
  (client, key, value, lane) => client.put(key, value, lane),
);
