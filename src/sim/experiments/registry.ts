import { chordChurn } from './chord/churn.ts';
import { chordFailures } from './chord/failures.ts';
import { chordPaths } from './chord/paths.ts';
import { chordStretch } from './chord/stretch.ts';
import type { Experiment } from './experiment.ts';
import { faults } from './faults.ts';
import { load } from './load.ts';
import { skipGraph } from './skip-graph/experiment.ts';
import { specialization } from './specialization/experiment.ts';
import { tapestry } from './tapestry/experiment.ts';

/** Each becomes a subcommand of `weftnet sim`. */
export const experiments: Record<string, Experiment> = {
  'chord-paths': chordPaths,
  'chord-failures': chordFailures,
  'chord-churn': chordChurn,
  'chord-stretch': chordStretch,
  load,
  faults,
  'skip-graph': skipGraph,
  specialization,
  tapestry,
};
