import { WeftnetError } from '../core/errors.ts';
import type { Peer } from '../core/ids.ts';
import type { Transport } from '../core/ports.ts';
import type { Runtime } from '../core/tasks.ts';
import { neighboursOf } from '../overlays/chord/remote.ts';
import type { Identity } from '../rpc/hello.ts';
import type { Rpc } from '../rpc/rpc.ts';
import { Seeds } from './seeds.ts';
import type { ClientSettings } from './settings.ts';

const spareMembers = 4;
const refreshSparesMs = 30_000;
/** A linked member may be one that answers nothing, so every so many turns it looks further. */
const turnsPerSearch = 4;

export const isMember = ({ meshId }: Identity): boolean => meshId !== '';

/** A client's way into the mesh. It keeps a few more members in mind, since the seeds may go while it is idle. */
export class ClientGateway {
  private readonly contacts: Seeds;
  private spares: string[] = [];
  private turn = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly rpc: Rpc,
    transport: Transport,
    seeds: ClientSettings['seeds'],
    private member: Peer | undefined,
  ) {
    const contacts = async (): Promise<string[]> => [...new Set([...(await seeds()), ...this.spares])];
    this.contacts = new Seeds(contacts, transport, runtime.random, rpc);
    runtime.tasks.every(refreshSparesMs, () => this.refreshSpares());
    runtime.tasks.spawn(() => this.refreshSpares());
  }

  readonly ask = async <T>(question: (member: Peer) => Promise<T>): Promise<T> => {
    const asked = this.member ?? (await this.findMember());
    this.member = asked;
    return question(asked).catch((error: unknown) => {
      if (this.member === asked) this.member = undefined;
      throw error;
    });
  };

  private async findMember(): Promise<Peer> {
    const linked = this.rpc.connected();
    const round =
      linked.length > 0 && ++this.turn % turnsPerSearch !== 0 ? undefined : await this.contacts.meet(isMember);
    const known = [...(round?.others.filter(isMember) ?? []), ...linked];
    const member = known[Math.floor(this.runtime.random.fraction() * known.length)];
    if (member) return member;
    throw new WeftnetError('UNAVAILABLE', `No seed answers. ${round?.troubles}`.trim());
  }

  private async refreshSpares(): Promise<void> {
    const { self, successors } = await this.ask((member) => neighboursOf(this.rpc, member));
    this.spares = [self, ...successors.slice(0, spareMembers)].map(({ address }) => address);
  }
}
