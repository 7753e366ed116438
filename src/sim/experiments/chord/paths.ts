import { seriesOf } from '../../report/chart.ts';
import { World } from '../../world/world.ts';
import type { Experiment } from '../experiment.ts';
import { LightNetwork } from '../light-link.ts';
import { rounded } from '../statistics.ts';
import { hourlyUpkeep, hourMs, paper, paperTables, sizes, summarize } from './measures.ts';
import { SimulatedRing } from './ring.ts';

/** The paper's formula needs a ring that is well beyond one successor list. */
const smallestRing = 100;
const countedJoins = 20;
/** Long enough for all that a join sets off, over links of a millisecond. */
const afterJoinMs = 200;

type Stage = Record<'nodes' | 'meanHops' | 'paperHops' | 'wrong' | 'joinMessages' | 'log2Squared', number>;

export const chordPaths: Experiment<{ nodes: number; lookups: number }> = {
  summary: 'Path length and the cost of a join, as the ring grows',
  parameters: sizes,

  async run({ seed, nodes, lookups }, onProgress) {
    const world = new World({ seed });
    const network = new LightNetwork(world, 1, 500);
    const ring = new SimulatedRing(world, { ...paperTables, ...hourlyUpkeep }, network);
    const stages: Stage[] = [];
    for (let halvings = Math.max(0, Math.floor(Math.log2(nodes / smallestRing))); halvings >= 0; halvings--) {
      const size = Math.round(nodes / 2 ** halvings);
      const joins = Math.min(countedJoins, size >> 1);
      await ring.growTo(size - joins, (members) => onProgress(members, nodes));
      await world.runFor(1.2 * hourMs);
      const before = network.messages;
      while (ring.members.length < size) {
        await world.run(ring.join());
        await world.runFor(afterJoinMs);
      }
      const joinMessages = rounded((network.messages - before) / joins);
      const { meanHops, wrong } = summarize(await ring.lookUpMany(lookups));
      const paperHops = rounded(Math.log2(size) / 2 - Math.log2(Math.min(size, paperTables.successors)) / 2 + 1);
      stages.push({
        nodes: size,
        meanHops,
        paperHops,
        wrong,
        joinMessages,
        log2Squared: rounded(Math.log2(size) ** 2),
      });
    }
    const wrong = stages.reduce((sum, stage) => sum + stage.wrong, 0);
    const axis = { x: 'Nodes', logX: true };
    return {
      fields: { ...stages.at(-1), wrong, lookups, stages },
      method:
        "Nodes join in waves over light links, with the paper's tables: 20 successors, and the first node of each " +
        'interval as its finger. Hops include the last one, to the successor itself. Join messages are all the ' +
        `requests, answers and notices that one join into the quiet ring causes, as the mean of ${countedJoins}.`,
      charts: [
        {
          ...axis,
          title: 'Mean path length',
          y: 'Hops',
          published: seriesOf(`${paper}: ½ log₂N − ½ log₂r + 1`, stages, 'nodes', 'paperHops'),
          measured: [seriesOf('Weftnet', stages, 'nodes', 'meanHops')],
        },
        {
          ...axis,
          title: 'Messages for one join',
          y: 'Messages',
          published: seriesOf('(log₂N)², the order that the paper gives', stages, 'nodes', 'log2Squared'),
          measured: [seriesOf('Weftnet', stages, 'nodes', 'joinMessages')],
        },
      ],
    };
  },
};
