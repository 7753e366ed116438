import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  // Without `interopDefault`, a CommonJS package is imported as Node imports it.
  test: {
    include: ['test/**/*.test.ts'],
    testTimeout: 300_000,
    hookTimeout: 120_000,
    deps: { interopDefault: false },
    // Tests of real processes mostly wait, for leases and repairs.
    maxWorkers: availableParallelism() + 1,
  },
});
