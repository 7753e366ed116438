import { WeftnetError } from '../../../core/errors.ts';
import type { Peer } from '../../../core/ids.ts';
import type { Gauges } from '../../../overlays/specialization/load-meter.ts';
import { borrowMethod, type CopyAnswer, copyMethod } from '../../../records/copies/protocol.ts';
import { getMethod } from '../../../records/protocol.ts';
import type { Method, Notice } from '../../../rpc/messages.ts';
import type { World } from '../../world/world.ts';
import { Switchboard } from '../switchboard.ts';

export const latencyMs = 1;
/** Sending anything but a record costs this much of sending one. */
export const smallMessageCost = 0.1;
/** A sender is pushed back while this much work waits at the receiver. */
export const maxQueueMs = 400;

const overloaded = new WeftnetError('OVERLOADED', 'The queue is full.');

/** Stands in for `Rpc` on a machine that sends only so many records a second, and queues the rest. */
export class Station extends Switchboard implements Gauges {
  /** Records that it has sent. */
  served = 0;
  private freeAt = 0;
  private workMs = 0;

  constructor(
    private readonly world: World,
    private readonly stations: Map<string, Station>,
    self: Peer,
    /** 0 for a reader, whose own work is not modelled. */
    private readonly recordMs: number,
  ) {
    super(self);
    stations.set(self.id, this);
  }

  private get queueMs(): number {
    return Math.max(0, this.freeAt - this.world.now);
  }

  busyMs(): number {
    return this.workMs - this.queueMs;
  }

  backlog(): number {
    return this.queueMs / (maxQueueMs / 2);
  }

  connected(): Peer[] {
    return [];
  }

  notify<Body>(to: Peer, notice: Notice<Body>, body: Body): boolean {
    this.send(smallMessageCost, notice, () => this.stations.get(to.id)?.receive(notice, body, this.self));
    return true;
  }

  call<Body, Answer>(to: Peer, method: Method<Body, Answer>, body: Body): Promise<Answer> {
    const target = this.stations.get(to.id) as Station;
    const isRead = method.id === getMethod.id || method.id === borrowMethod.id || method.id === copyMethod.id;
    return new Promise((resolve, reject) => {
      const reply = (answer: unknown): void => {
        const carriesRecord = method.id === copyMethod.id ? 'record' in (answer as CopyAnswer).served : isRead;
        target.served += Number(carriesRecord);
        target.send(carriesRecord ? 1 : smallMessageCost, method, () => resolve(answer as Answer));
      };
      this.send(smallMessageCost, undefined, () => {
        if (isRead && target.queueMs > maxQueueMs) return reject(overloaded);
        const answer = target.receive(method, body, this.self);
        if (answer instanceof Promise) answer.then(reply, reject);
        else reply(answer);
      });
    });
  }

  /** Requests, and all that is in the control lane, cost work but do not wait behind answers. */
  private send(cost: number, message: Pick<Notice<never>, 'lane'> | undefined, arrive: () => void): void {
    this.workMs += cost * this.recordMs;
    this.freeAt = Math.max(this.freeAt, this.world.now) + cost * this.recordMs;
    const waitMs = message === undefined || message.lane === 'control' ? 0 : this.queueMs;
    this.world.network.scheduler.after(waitMs + latencyMs, arrive);
  }
}
