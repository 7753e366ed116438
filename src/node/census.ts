import { unanswered } from '../core/errors.ts';
import type { Peer } from '../core/ids.ts';
import type { Tasks } from '../core/tasks.ts';
import { shortFiles } from '../files/report.ts';
import { neighboursOf } from '../overlays/chord/remote.ts';
import { specialtyMethod } from '../overlays/specialization/messages.ts';
import type { Specialty } from '../overlays/specialization/profile.ts';
import type { Rpc } from '../rpc/rpc.ts';
import { allOf, hashedSpace, shareOf } from '../shards/range.ts';
import { type ReplicaReport, reportMethod, type ShardReport } from '../shards/report.ts';
import type { Descriptor } from '../shards/routing/descriptor.ts';
import { RangeTable } from '../shards/routing/range-table.ts';
import type { MemberStatus, MeshStatus } from './types.ts';

const reportTimeoutMs = 1500;
/** Longer than the moment without a leader in a hand-over or a split. */
const secondLookMs = 100;

type Reports = Map<
  string,
  { peer: Peer; report: ShardReport | undefined; files: string[] | undefined; specialty: Specialty | undefined }
>;

/** Walks the ring and asks every node for its part, since no node keeps a list of them all. */
export async function takeCensus(tasks: Tasks, rpc: Rpc, via: Peer): Promise<MeshStatus> {
  const reports: Reports = new Map();
  const askAll = async (peers: Peer[]): Promise<void> => {
    const unasked = new Map(peers.filter(({ id }) => !reports.has(id)).map((peer) => [peer.id, peer]));
    const ask = async (peer: Peer): Promise<void> => {
      const [report, files, specialty] = await Promise.all([
        rpc.call(peer, reportMethod, undefined, reportTimeoutMs).catch(unanswered),
        rpc.call(peer, shortFiles, undefined, reportTimeoutMs).catch(unanswered),
        rpc.call(peer, specialtyMethod, undefined, reportTimeoutMs).catch(unanswered),
      ]);
      reports.set(peer.id, { peer: rpc.current(peer), report, files, specialty });
    };
    await Promise.all([...unasked.values()].map(ask));
  };

  let { self, successors } = await neighboursOf(rpc, via);
  await askAll([self]);
  while (successors.some(({ id }) => !reports.has(id))) {
    await askAll(successors);
    const furthest = successors.findLast(({ id }) => reports.get(id)?.report);
    successors = furthest ? (await neighboursOf(rpc, furthest)).successors : [];
  }
  // A node that holds copies counts even if the ring has lost it.
  const askHolders = (): Promise<void> =>
    askAll(
      latestDescriptors(reports)
        .flat()
        .flatMap(({ voters }) => voters),
    );
  await askHolders();
  const served = servedIn(reports);
  const status = summarize(rpc.self.meshId, reports, served);
  if (status.unavailable === 0) return status;

  // The nodes answer at different moments, so a shard that is changing leaders can seem to have none.
  await tasks.sleep(secondLookMs);
  const answered = [...reports.values()].flatMap(({ peer, report }) => (report ? peer : []));
  for (const { id } of answered) reports.delete(id);
  await askAll(answered);
  await askHolders();
  return summarize(rpc.self.meshId, reports, new Map([...served, ...servedIn(reports)]));
}

function servedIn(reports: Reports): Map<number, ReplicaReport> {
  const replicas = [...reports.values()].flatMap(({ report }) => report?.replicas ?? []);
  return new Map(replicas.filter(({ inSync }) => inSync).map((replica) => [replica.descriptor.shard, replica]));
}

/** By space, and in order within each. */
function latestDescriptors(reports: Reports): Descriptor[][] {
  const tables = new Map([[hashedSpace, new RangeTable<{ descriptor: Descriptor }>()]]);
  for (const { report } of reports.values()) {
    for (const descriptor of [...(report?.listed ?? []), ...(report?.replicas.map((one) => one.descriptor) ?? [])]) {
      const table = tables.get(descriptor.space) ?? new RangeTable();
      tables.set(descriptor.space, table);
      table.offer({ descriptor });
    }
  }
  return [...tables.values()].map((table) => table.all.map(({ descriptor }) => descriptor));
}

/** Stretches of a space for which nobody knows a shard. */
function gapsIn(shards: Descriptor[]): number {
  const all = allOf(shards[0]?.space ?? hashedSpace);
  const ends = [all.start, ...shards.map(({ end }) => end)];
  return ends.filter((end, at) => end !== (shards[at]?.start ?? all.end)).length;
}

function summarize(meshId: string, reports: Reports, served: Map<number, ReplicaReport>): MeshStatus {
  const answers = [...reports.values()].flatMap(({ report }) => report ?? []);
  const active = answers.filter(({ load }) => load.state === 'active').length;
  const wanted = Math.min(answers[0]?.copies ?? 0, active);
  const spaces = latestDescriptors(reports);
  const shards = spaces.flat();
  const gaps = spaces.reduce((sum, space) => sum + gapsIn(space), 0);

  let unavailable = gaps;
  let underReplicated = gaps;
  let fragile = gaps;
  for (const { shard, voters } of shards) {
    const live = served.get(shard)?.inSync?.filter((id) => reports.get(id)?.report).length ?? 0;
    if (2 * live <= voters.length && !(served.has(shard) && voters.every(({ id }) => reports.get(id)?.report)))
      unavailable++;
    if (live < Math.max(wanted, voters.length)) underReplicated++;
    if (2 * (live - 1) <= voters.length) fragile++;
  }
  const underReplicatedFiles = new Set([...reports.values()].flatMap(({ files }) => files ?? [])).size;
  const counts = {
    nodes: answers.length,
    shards: shards.length + gaps,
    unavailable,
    underReplicated,
    underReplicatedFiles,
  };
  // A stand-in shares its process with another node.
  const hasStandIn = answers.some(({ load }) => load.state === 'stand-in');
  const survivesCrash = fragile === 0 && !hasStandIn;
  return {
    meshId,
    ...counts,
    survivesCrash,
    summary: sentence(counts, survivesCrash, hasStandIn),
    members: membersIn(reports, shards),
  };
}

const shownStates = { active: 'alive', closing: 'alive', draining: 'draining', 'stand-in': 'stand-in' } as const;

function membersIn(reports: Reports, shards: Descriptor[]): MemberStatus[] {
  const duties = new Map([...reports.keys()].map((id) => [id, { replicas: 0, leads: 0, keyShare: 0, ownerShare: 0 }]));
  for (const shard of shards) {
    const share = shard.space === hashedSpace ? shareOf(shard) : 0;
    for (const { id } of shard.voters) {
      const duty = duties.get(id);
      if (!duty) continue;
      duty.replicas++;
      duty.keyShare += share;
      if (id !== shard.leader || !reports.get(id)?.report) continue;
      duty.leads++;
      duty.ownerShare += share;
    }
  }
  const members = [...duties].flatMap(([id, duty]): MemberStatus[] => {
    const { peer, report } = reports.get(id) as { peer: Peer; report: ShardReport | undefined };
    if (!report && duty.replicas === 0) return [];
    const state = report ? shownStates[report.load.state] : 'unreachable';
    return [
      {
        id,
        address: peer.address,
        zone: report?.load.zone,
        state,
        specialization: reports.get(id)?.specialty,
        ...duty,
      },
    ];
  });
  return members.sort((a, b) => (a.id < b.id ? -1 : 1));
}

function sentence(
  counts: Pick<MeshStatus, 'nodes' | 'shards' | 'unavailable' | 'underReplicated' | 'underReplicatedFiles'>,
  isSafe: boolean,
  hasStandIn: boolean,
): string {
  const { nodes, shards, unavailable, underReplicated } = counts;
  if (unavailable > 0) return `${unavailable} of ${shards} shards cannot serve. Bring back the nodes that are away.`;
  if (hasStandIn) return 'Serving, but a worker has gone, and another stands in for it. Stop no other yet.';
  if (nodes < 3)
    return `Serving, but ${nodes === 1 ? 'one node survives' : 'two nodes survive'} no crash. Run three or more.`;
  if (underReplicated > 0 || !isSafe)
    return `Serving, but ${underReplicated} of ${shards} shards lack a copy. Stop no other node yet.`;
  if (counts.underReplicatedFiles > 0)
    return `Serving, but ${counts.underReplicatedFiles} of the files lack a copy. Replace no disk yet.`;
  return `Healthy: ${nodes} nodes, and any one of them can stop.`;
}
