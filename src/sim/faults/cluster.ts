import { hasCode } from '../../core/errors.ts';
import type { Logger } from '../../core/ports.ts';
import { silentLogger } from '../../core/tasks.ts';
import type { MeshNode } from '../../node/mesh-node.ts';
import type { ShardHost } from '../../shards/host.ts';
import { type RestartOptions, SimulatedMesh } from '../mesh.ts';
import type { Machine } from '../world/machine.ts';
import type { Conditions } from './conditions.ts';

/** A place in the mesh, through all the restarts of its node. */
export interface Member {
  readonly index: number;
  /** The end of its process is then the loss of its disk. */
  readonly isMemoryOnly: boolean;
  /** Of its latest life that got as far as loading its disk; nothing while that disk is empty. */
  host?: ShardHost;
  /** Of its present life, once that serves. */
  node?: MeshNode;
  /** Whether `host` is of its present life. */
  isLoaded: boolean;
  /** Set while a fault has its process, so that no other takes it. */
  isTaken: boolean;
  isLeaving: boolean;
}

export interface ClusterEvents {
  loaded(host: ShardHost, member: Member): void;
  serving(node: MeshNode, member: Member): void;
  violated(what: string): void;
}

/** The nodes of a fault run. Nothing here waits for a node to start, since it may crash first. */
export class Cluster {
  readonly mesh: SimulatedMesh;
  readonly members = new Set<Member>();

  constructor(
    private readonly conditions: Conditions,
    private readonly events: ClusterEvents,
  ) {
    const complain =
      (host: string): Logger['error'] =>
      (fields, message) => {
        const { err } = fields as { err?: Error };
        if (!err || (hasCode(err, 'STORAGE') && this.mesh.world.machine(host).disk.failing)) return;
        events.violated(`node error: ${host}: ${message}: ${err.stack}`);
      };
    const logger = (host: string): Logger => ({ ...silentLogger, warn: complain(host), error: complain(host) });
    this.mesh = new SimulatedMesh({ ...conditions, logger });
  }

  get running(): ShardHost[] {
    const hosts: ShardHost[] = [];
    for (const member of this.members) {
      const { host, isLoaded } = member;
      if (host && isLoaded && !host.runtime.tasks.stopped && this.machine(member).running) hosts.push(host);
    }
    return hosts;
  }

  get staying(): number {
    return [...this.members].filter(({ isLeaving }) => !isLeaving).length;
  }

  /**
   * The fewest voters of any shard; 0 while a lost disk still counts as one, or a new one is empty. It goes by who the
   * voters are, and not by who has the data, since having it there is the mesh's job.
   */
  get fewestCopies(): number {
    const hosts = [...this.members].flatMap(({ host }) => host ?? []);
    const ids = new Set(hosts.map(({ self }) => self));
    const configs = hosts.flatMap(({ held }) => [...held].flatMap(({ raft }) => [raft.config, raft.committedConfig]));
    const copies = configs.map(({ voters }) => (voters.every(({ id }) => ids.has(id)) ? voters.length : 0));
    return hosts.length === this.members.size ? Math.min(...copies) : 0;
  }

  machine({ index }: Member): Machine {
    return this.mesh.machine(index);
  }

  add(expect?: number): Member {
    const index = this.mesh.size;
    const isMemoryOnly = this.conditions.memoryOnly.includes(index);
    const member: Member = { index, isMemoryOnly, isLoaded: false, isTaken: false, isLeaving: false };
    const onLoaded = (host: ShardHost): void => {
      Object.assign(member, { host, isLoaded: true });
      this.events.loaded(host, member);
    };
    this.members.add(member);
    this.follow(member, this.mesh.launch({ expect, onLoaded, memoryOnly: isMemoryOnly }));
    return member;
  }

  reboot(member: Member, options?: RestartOptions): void {
    Object.assign(member, { node: undefined, isLoaded: false });
    this.follow(member, this.mesh.reboot(member.index, options));
  }

  private follow(member: Member, starting: Promise<MeshNode>): void {
    const { disk } = this.machine(member);
    disk.writeLatencyMs = this.conditions.diskLatencyMs;
    starting.then(
      (node) => {
        member.node = node;
        this.events.serving(node, member);
      },
      (error: Error) => disk.failing || this.events.violated(`node error: could not start: ${error.stack}`),
    );
  }
}
