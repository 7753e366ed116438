import { unanswered } from '../core/errors.ts';
import { positionOf, ringSize } from '../core/ids.ts';
import { endPosition, hashedSpace } from '../shards/range.ts';
import { reportMethod } from '../shards/report.ts';
import type { Site } from './site.ts';
import type { Overview, Stretch } from './views.ts';

export async function overviewOf(site: Site): Promise<Overview> {
  const { id, address, rpc } = site.node;
  const status = await site.status();
  const living = status.members.filter(({ state }) => state !== 'unreachable');
  const led = living.map(async (member): Promise<Stretch[]> => {
    const report = await rpc.call(member, reportMethod, undefined).catch(unanswered);
    return (report?.replicas ?? []).flatMap(({ descriptor, inSync }) => {
      if (!inSync || descriptor.space !== hashedSpace) return [];
      const isWhole = descriptor.voters.every(({ id }) => inSync.includes(id) && living.some((one) => one.id === id));
      const [start, end] = [positionOf(descriptor.start) / ringSize, endPosition(descriptor) / ringSize];
      return { start, end, leader: member.id, isWhole };
    });
  });
  const shards = (await Promise.all(led)).flat().sort((a, b) => a.start - b.start);
  return { self: { id, address }, status, shards };
}
