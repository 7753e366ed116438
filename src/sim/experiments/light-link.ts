import { nothing } from '../../core/codec.ts';
import { unanswered, WeftnetError } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { Identity } from '../../rpc/hello.ts';
import type { Method, Notice } from '../../rpc/messages.ts';
import type { World } from '../world/world.ts';
import { Switchboard } from './switchboard.ts';

const echo: Method<undefined, undefined> = { id: 0, name: 'echo', body: nothing, answer: nothing, lane: 'control' };

/** What the light links of one world share. */
export class LightNetwork {
  readonly byAddress = new Map<string, LightLink>();
  /** Requests, answers and notices alike. */
  messages = 0;

  constructor(
    private readonly world: World,
    private readonly latencyMs: number,
    /** How long a call to a stopped node takes to fail. */
    readonly timeoutMs: number,
  ) {}

  send(arrive: () => void): void {
    this.messages++;
    this.world.network.scheduler.after(this.latencyMs, arrive);
  }
}

/**
 * Stands in for `Rpc` and `Peers` where a connection for each pair of nodes would not fit. A message arrives one
 * latency later: there is no encoding, handshake, heartbeat or relay.
 */
export class LightLink extends Switchboard {
  constructor(
    private readonly network: LightNetwork,
    private readonly runtime: Runtime,
    self: Peer,
  ) {
    super(self);
    this.handle(echo, () => undefined);
    network.byAddress.set(self.address, this);
    runtime.tasks.signal.addEventListener('abort', () => network.byAddress.delete(self.address));
  }

  call<Body, Answer>(to: Peer, method: Method<Body, Answer>, body: Body): Promise<Answer> {
    const { network, runtime } = this;
    return new Promise((resolve, reject) => {
      if (runtime.tasks.stopped) return reject(runtime.tasks.signal.reason);
      const timeOut = (): void => {
        const error = new WeftnetError('UNAVAILABLE', `${to.address} did not answer.`);
        runtime.clock.after(network.timeoutMs, () => reject(error));
      };
      const reply = (deliver: () => void): void =>
        network.byAddress.has(to.address) ? network.send(deliver) : timeOut();
      network.send(async () => {
        try {
          const answer = (await this.deliver(to, method, body)) as Answer;
          reply(() => resolve(answer));
        } catch (error) {
          reply(() => reject(error));
        }
      });
    });
  }

  notify<Body>(to: Peer, notice: Notice<Body>, body: Body): boolean {
    this.network.send(() => this.deliver(to, notice, body));
    return true;
  }

  async meet(address: string): Promise<Identity> {
    const other = this.network.byAddress.get(address);
    await this.call({ id: '', address }, echo, undefined);
    return (other as LightLink).self;
  }

  current(peer: Peer): Peer {
    return peer;
  }

  isLinked(): boolean {
    return false;
  }

  onDown(): void {}

  roundTripMs(peer: Peer): Promise<number | undefined> {
    const { clock } = this.runtime;
    const sentAt = clock.now();
    return this.call(peer, echo, undefined).then(() => clock.now() - sentAt, unanswered);
  }

  private deliver<Body>(to: Peer, message: Notice<Body>, body: Body): unknown {
    return this.network.byAddress.get(to.address)?.receive(message, body, this.self);
  }
}
