import { WeftnetError } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { Caller, RingRpc } from './caller.ts';
import { findSuccessor, neighbours } from './messages.ts';
import { newQuery } from './remote.ts';
import type { Stabilizer } from './stabilizer.ts';
import type { RingTable } from './table.ts';

/** Room for several dead neighbours to be evicted first. */
const joinTimeoutMs = 20_000;
const rememberedEvictions = 32;
const probesPerRound = 3;

/**
 * Brings this node into another's ring. Joining and merging are one procedure: once a node of one ring has notified
 * its successor in the other, stabilization zips the two together.
 */
export class Joiner {
  /** Addresses, oldest first. They never expire, since a partition may last any time. */
  private readonly evicted = new Set<string>();
  private readonly probing = new Set<string>();

  constructor(
    private readonly runtime: Runtime,
    private readonly rpc: RingRpc,
    private readonly table: RingTable,
    private readonly caller: Caller,
    private readonly stabilizer: Stabilizer,
  ) {}

  async join(via: Peer): Promise<void> {
    const { clock, tasks } = this.runtime;
    if (via.id === this.table.self.id) return;
    const deadline = clock.now() + joinTimeoutMs;
    let placed = false;
    await tasks.retry(async () => {
      if (!placed || !this.table.successor) placed = await this.mergeWith(via);
      if (placed && (await this.isLinkedIn())) return true;
      if (clock.now() < deadline) return undefined;
      throw new WeftnetError('UNAVAILABLE', `The ring of ${via.address} did not take this node in. Try again.`);
    });
  }

  remember(address: string): void {
    this.evicted.delete(address);
    this.evicted.add(address);
    const [oldest = ''] = this.evicted;
    if (this.evicted.size > rememberedEvictions) this.evicted.delete(oldest);
  }

  /** Looks for another ring behind a few of the addresses that this one does not account for. */
  async probe(contacts: () => Promise<readonly string[]>): Promise<void> {
    const { table } = this;
    const { random, tasks } = this.runtime;
    // A ring of any size then probes about as much as one that fits in a list, which spares the seeds.
    if (table.successors.length === table.capacity && random.fraction() > table.coverage) return;
    const offered = await contacts();
    const accounted = new Set([table.self, ...table.successors].map((node) => node.address));
    for (const address of accounted) this.evicted.delete(address);
    const fingers = table.successor ? [] : table.fingerNodes();
    for (const finger of fingers) tasks.spawn(() => this.mergeWith(finger));
    for (const addresses of [offered, [...this.evicted]]) {
      const open = addresses.filter((address) => !accounted.has(address) && !this.probing.has(address));
      for (let left = table.successor ? probesPerRound : open.length; left > 0; left--) {
        const [address] = open.splice(Math.floor(random.fraction() * open.length), 1);
        if (address && !this.probing.has(address)) tasks.spawn(() => this.probeAddress(address));
      }
    }
  }

  private async probeAddress(address: string): Promise<void> {
    this.probing.add(address);
    try {
      const node = await this.rpc.meet(address);
      if (node.id === this.table.self.id || (await this.mergeWith(node))) this.evicted.delete(address);
    } finally {
      this.probing.delete(address);
    }
  }

  /** Resolves to whether the two now agree on this node's successor. */
  private async mergeWith(via: Peer): Promise<boolean> {
    const { table } = this;
    const reply = await this.caller.ask(via, findSuccessor, newQuery(table.position, table.self.id));
    if (reply.kind === 'dead') {
      throw new WeftnetError('UNAVAILABLE', `${via.address} does not answer as a member. Join through another.`);
    }
    if (reply.kind === 'unsure' || reply.answer.kind !== 'found') return false;
    const { member } = reply.answer;
    if (member.id !== table.successor?.id) await this.stabilizer.notify(member);
    return member.id === table.successor?.id;
  }

  /** In a ring that fits in a list, the successor lists this node only once the news has gone all the way round. */
  private async isLinkedIn(): Promise<boolean> {
    const { self, predecessor, successor, capacity } = this.table;
    if (!predecessor || !successor) return false;
    const [before, after] = await Promise.all(
      [predecessor, successor].map(async (node) => {
        const reply = await this.caller.ask(node, neighbours, undefined);
        return reply.kind === 'answer' ? reply.answer : undefined;
      }),
    );
    if (before?.successors[0]?.id !== self.id || after?.predecessor?.id !== self.id) return false;
    return after.successors.length >= capacity || after.successors.some((node) => node.id === self.id);
  }
}
