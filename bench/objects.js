import { throughput } from './workloads.js';

const objectCount = 1000;
export const objectNames = Array.from({ length: objectCount }, (_, n) => `object-${n}`);

/** Each object has one publisher, and the system's `locate` resolves to whether it found that one. */
export const locate = throughput(async (client) => {
  await client.publish?.(objectNames);
  return {
    async operate(lane) {
      const n = Math.floor(Math.random() * objectCount);
      if (!(await client.locate(n, lane))) throw new Error(`The publisher of ${objectNames[n]} was not found.`);
    },
  };
});
