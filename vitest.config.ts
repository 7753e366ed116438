import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

// Every process that a test starts would parse these certificates, which can take longer than its work.
delete process.env.NODE_EXTRA_CA_CERTS;

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    testTimeout: 300_000,
    hookTimeout: 120_000,
    // Without `interopDefault`, a CommonJS package is imported as Node imports it.
    deps: { interopDefault: false },
    // A worker keeps its loaded and optimized code from one file to the next, so tests must leave no global changed.
    isolate: false,
    unstubEnvs: true,
    // Tests of real processes mostly wait, for leases and repairs.
    maxWorkers: availableParallelism() + 1,
  },
});
