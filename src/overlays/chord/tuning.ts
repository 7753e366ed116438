export interface ChordTuning {
  /** The length of the successor list: the paper's r. */
  readonly successors: number;
  /** How many nodes of a finger's interval are timed. With 1 the finger is the interval's first node. */
  readonly fingerCandidates: number;
  /** Changes are passed on as they happen, so this only bounds how long a crash goes unnoticed. */
  readonly stabilizeMs: number;
  /** The pause between finger repairs, which grows while they change nothing. */
  readonly fixFingersMs: number;
  /** How long a lookup waits on a silent next hop before it tries another as well. */
  readonly hopTimeoutMs: number;
  /** The pause between looks for another ring. A node that is alone looks ten times as often. */
  readonly probeMs: number;
}

export const defaultChordTuning: ChordTuning = {
  successors: 20,
  fingerCandidates: 16,
  stabilizeMs: 500,
  fixFingersMs: 2000,
  hopTimeoutMs: 500,
  probeMs: 5000,
};
