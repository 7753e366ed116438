import type { WaitOptions } from '../../../core/wait-options.ts';
import type { Operation } from '../../check/history.ts';
import { checkSubscribers, type Message, owedMessages } from '../../check/streams.ts';
import { Listeners } from './listeners.ts';
import type { Caller, Workload, WorkloadContext } from './workload.ts';

const name = 'broadcasts';
const topics = ['news', 'chat'];

/** Bursts of broadcasts, to subscribers that come and go. */
class Broadcasts implements Workload {
  private readonly subscribers: Listeners<Message, string>;
  /** A restarted node is a new sender. */
  private readonly senders: Caller['client'][] = [];
  private messages = 0;

  constructor(private readonly context: WorkloadContext) {
    this.subscribers = new Listeners(context, name, ({ client }, topic) => client.subscribe(topic));
  }

  async step(caller: Caller): Promise<void> {
    const { dice } = this.context;
    const topic = dice.pick(topics);
    const send = (): Promise<unknown> => this.send(caller, topic, { timeoutMs: dice.scale(200, 10_000) });
    if (dice.chance(0.1)) await this.subscribers.add(caller, topic);
    else await Promise.all(Array.from({ length: dice.scale(1, 4) }, send));
  }

  finish(caller: Caller): Promise<void> {
    const topic = this.context.dice.pick(topics);
    const send = (): Promise<unknown> => this.send(caller, topic, {});
    return this.subscribers.finish(caller, topic, send, (subscriber) => owedMessages(subscriber, this.sent)[0]);
  }

  check(): string[] {
    return [...this.subscribers.complaints, ...checkSubscribers(this.subscribers.all, this.sent)];
  }

  tidy(): Promise<void> {
    return this.subscribers.close();
  }

  private get sent(): Operation[] {
    return this.context.history.of(name, 'broadcast');
  }

  private send({ process, client }: Caller, key: string, wait: WaitOptions): Promise<unknown> {
    if (!this.senders.includes(client)) this.senders.push(client);
    const value: Message = [this.senders.indexOf(client), ++this.messages];
    const call = { process, store: name, operation: 'broadcast', key, value };
    return this.context.history.record(call, () => client.broadcast(key, value, wait));
  }
}

export const broadcastsWorkload = (context: WorkloadContext): Workload => new Broadcasts(context);
