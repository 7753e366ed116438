import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

// Every process that a test starts would parse these certificates, which can take longer than its work.
delete process.env.NODE_EXTRA_CA_CERTS;

const longFiles = /faults\/seeds|scenarios\/(restarting-|membership|starting)|ownership\/processes|cli\/de|examples\//;

/** Before its first run Vitest orders files by size, which would leave one core to finish a long test alone. */
class LongFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isLong = ({ moduleId }: TestSpecification): number => Number(longFiles.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isLong(b) - isLong(a));
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    testTimeout: 300_000,
    hookTimeout: 120_000,
    // Without `interopDefault`, a CommonJS package is imported as Node imports it.
    deps: { interopDefault: false },
    // A worker keeps its loaded and optimized code from one file to the next, so tests must leave no global changed,
    // and no two files may give a message of their own the same id.
    isolate: false,
    unstubEnvs: true,
    // Tests of real processes mostly wait, for leases and repairs.
    maxWorkers: availableParallelism() + 2,
    sequence: { sequencer: LongFirst },
  },
});
