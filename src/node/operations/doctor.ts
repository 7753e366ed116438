import { unanswered } from '../../core/errors.ts';
import { version } from '../../core/version.ts';
import type { WaitOptions } from '../../core/wait-options.ts';
import type { MeshClient } from '../mesh-client.ts';
import type { Member, MeshStatus } from '../types.ts';
import { dialMethod, type Vitals, vitalsMethod } from './protocol.ts';

export const checks = ['reachability', 'clocks', 'disk', 'versions', 'copies'] as const;

export interface Finding {
  readonly check: (typeof checks)[number];
  /** A `problem` needs attention now; a `warning` may be as intended. */
  readonly severity: 'problem' | 'warning';
  readonly what: string;
  readonly remedy: string;
}

interface Patient extends Member, Vitals {
  /** Its clock less this side's, give or take `doubtMs`. */
  readonly offsetMs: number;
  readonly doubtMs: number;
}

const maxSkewMs = 1000;
const minFreeBytes = 1e9;
/** In a larger mesh, each node dials only this many of those on each side of it. */
const dialledEachWay = 32;
const dialsTimeoutMs = 5000;

const problem = (check: Finding['check'], what: string, remedy: string): Finding => {
  return { check, severity: 'problem', what, remedy };
};
const warning = (...parts: Parameters<typeof problem>): Finding => ({ ...problem(...parts), severity: 'warning' });

/** Examines every member, and changes nothing. */
export async function diagnose(
  client: MeshClient,
  wait: WaitOptions = {},
): Promise<{ nodes: number; findings: Finding[] }> {
  const status = await client.status(wait);
  const { clock } = client.runtime;
  const visit = async (member: Member): Promise<Patient | []> => {
    if (member.state === 'unreachable') return [];
    const sentAt = clock.wall();
    const vitals = await client.rpc.call(member, vitalsMethod, undefined).catch(unanswered);
    const doubtMs = (clock.wall() - sentAt) / 2;
    return vitals ? { ...member, ...vitals, offsetMs: vitals.wall - sentAt - doubtMs, doubtMs } : [];
  };
  const patients = (await Promise.all(status.members.map(visit))).flat();
  const findings = [
    ...silence(status.members.filter(({ id }) => !patients.some((patient) => patient.id === id))),
    ...(await reachability(client, patients)),
    ...clocks(patients),
    ...disks(patients),
    ...versions(patients),
    ...shardCopies(status),
    ...(status.unavailable > 0 ? [] : await fileCopies(client, status, wait)),
  ];
  return { nodes: patients.length, findings };
}

function silence(members: Member[]): Finding[] {
  return members.map(({ id, address }) => {
    const remedy = `Start it again. If it is gone for good, run "weftnet drain ${id.slice(0, 8)}".`;
    return problem('reachability', `${address} does not answer.`, remedy);
  });
}

async function reachability({ rpc }: MeshClient, patients: Patient[]): Promise<Finding[]> {
  const failures = new Map<Patient, { from: string[]; cause: string }>();
  const dialFrom = async (from: Patient, at: number): Promise<void> => {
    const apart = (index: number): number => Math.min(Math.abs(index - at), patients.length - Math.abs(index - at));
    const targets = patients.filter((_, index) => index !== at && apart(index) <= dialledEachWay);
    const addresses = targets.map(({ address }) => address);
    const troubles = await rpc.call(from, dialMethod, addresses, dialsTimeoutMs).catch((error) => unanswered(error));
    targets.forEach((to, index) => {
      const cause = troubles ? troubles[index] : `${from.address} stopped answering during the test.`;
      if (cause) failures.set(to, { from: [...(failures.get(to)?.from ?? []), from.address], cause });
    });
  };
  await Promise.all(patients.map(dialFrom));
  return [...failures].map(([{ address }, { from, cause }]) =>
    problem(
      'reachability',
      `${from.sort().join(', ')} cannot open a connection to ${address}. ${cause}`,
      'Open that port in both directions, or set --advertise on that node to an address that the others reach.',
    ),
  );
}

function clocks(patients: Patient[]): Finding[] {
  const median = patients.toSorted((a, b) => a.offsetMs - b.offsetMs)[(patients.length - 1) >> 1] as Patient;
  return patients.flatMap(({ address, offsetMs, doubtMs }) => {
    const skewMs = offsetMs - median.offsetMs;
    if (Math.abs(skewMs) - doubtMs - median.doubtMs <= maxSkewMs) return [];
    const what = `The clock of ${address} is ${(Math.abs(skewMs) / 1000).toFixed(1)} s ${skewMs > 0 ? 'ahead of' : 'behind'} the others.`;
    return problem('clocks', what, 'Run NTP there. Two wrong clocks among three copies move the expiry of records.');
  });
}

function disks(patients: Patient[]): Finding[] {
  return patients.flatMap(({ address, isDurable, freeBytes }) => {
    if (!isDurable)
      return warning(
        'disk',
        `${address} keeps its data in memory only.`,
        'Give it a --data-dir, unless the data may be lost.',
      );
    if (freeBytes === undefined)
      return problem(
        'disk',
        `${address} cannot read the size of its disk.`,
        'Check that its data folder is still mounted.',
      );
    if (freeBytes >= minFreeBytes) return [];
    const what = `${address} has ${Math.floor(freeBytes / 1e6)} MB of disk left.`;
    return problem('disk', what, 'Free or add space, remove files, or add nodes. A node with a full disk stops.');
  });
}

function versions(patients: Patient[]): Finding[] {
  const all = [...new Set([version, ...patients.map((patient) => patient.version)])];
  if (all.length === 1) return [];
  const users = (one: string): string[] => [
    ...patients.filter((patient) => patient.version === one).map(({ address }) => address),
    ...(one === version ? ['this command'] : []),
  ];
  const what = `Versions differ: ${all.map((one) => `${one} (${users(one).join(', ')})`).join('; ')}.`;
  return [warning('versions', what, 'Finish the upgrade, one node at a time.')];
}

function shardCopies({ members, shards, unavailable, underReplicated }: MeshStatus): Finding[] {
  const active = members.filter(({ state }) => state === 'alive').length;
  const findings: Finding[] = [];
  if (unavailable > 0) {
    const remedy = 'Bring back the nodes that are away. If they are gone for good, run "weftnet recover".';
    findings.push(problem('copies', `${unavailable} of ${shards} shards cannot serve.`, remedy));
  } else if (underReplicated > 0) {
    const remedy =
      'Stop no other node. Wait for the repair; if it does not come, add a node or drain the one that is gone.';
    findings.push(problem('copies', `${underReplicated} of ${shards} shards lack a copy.`, remedy));
  }
  if (active < 3)
    findings.push(
      warning('copies', `With ${active} of the 3 nodes that it takes, the mesh survives no crash.`, 'Add nodes.'),
    );
  return findings;
}

async function fileCopies(client: MeshClient, { members }: MeshStatus, wait: WaitOptions): Promise<Finding[]> {
  const present = new Set(members.filter(({ state }) => state !== 'unreachable').map(({ id }) => id));
  const active = members.filter(({ state }) => state === 'alive').length;
  const lost: string[] = [];
  const short: string[] = [];
  for await (const { id, copies, holders } of client.files.list(wait)) {
    const left = holders.filter((holder) => present.has(holder.id)).length;
    if (left < Math.min(copies, active)) (left === 0 ? lost : short).push(id);
  }
  const finding = (ids: string[], what: string, remedy: string): Finding[] =>
    ids.length === 0 ? [] : [problem('copies', `Files ${what}: ${ids.length}, such as ${ids[0]}.`, remedy)];
  return [
    ...finding(lost, 'whose holders are all away', 'Bring a holder back, add the file again, or remove it.'),
    ...finding(short, 'that lack a copy', 'Wait for the repair. If it does not come, check disks and --file-quota.'),
  ];
}
