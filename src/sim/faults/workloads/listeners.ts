import { hasCode } from '../../../core/errors.ts';
import type { Stream } from '../../../records/types.ts';
import type { Listener } from '../../check/streams.ts';
import { type Caller, comesTrue, type WorkloadContext } from './workload.ts';

const maxForEachCaller = 2;

/** The watches or subscriptions of one workload, with all that each was given. */
export class Listeners<Item, Wish> {
  readonly all: Listener<Item, Wish>[] = [];
  readonly complaints: string[] = [];
  private readonly open = new Map<Caller['client'], Map<Listener<Item, Wish>, Stream<Item>>>();
  private isFinishing = false;

  constructor(
    private readonly context: WorkloadContext,
    private readonly store: string,
    private readonly listen: (caller: Caller, wish: Wish) => Promise<Stream<Item>>,
  ) {}

  /** Takes the place of the caller's oldest. Nothing if the mesh could not set it up. */
  async add(caller: Caller, wish: Wish): Promise<Listener<Item, Wish> | undefined> {
    const { history } = this.context;
    const { process, client } = caller;
    const open = this.open.get(client) ?? new Map<Listener<Item, Wish>, Stream<Item>>();
    this.open.set(client, open);
    let listener: Listener<Item, Wish> | undefined;
    await history.record({ process, store: this.store, operation: 'listen', key: JSON.stringify(wish) }, async () => {
      const askedAt = history.now();
      const stream = await this.listen(caller, wish);
      const added = { process, wish, askedAt, openedAt: history.now(), items: [] };
      if (open.size >= maxForEachCaller && !this.isFinishing) void [...open.values()][0]?.close();
      open.set(added, stream);
      this.all.push(added);
      void this.consume(caller, added, stream).finally(() => open.delete(added));
      listener = added;
    });
    return listener;
  }

  /** On a recovered mesh, a new listener hears of `send`, and each older one catches up or ends with a gap. */
  async finish(
    caller: Caller,
    wish: Wish,
    send: () => Promise<unknown>,
    owed: (listener: Listener<Item, Wish>) => unknown,
  ): Promise<void> {
    this.isFinishing = true;
    const fresh = await this.add(caller, wish);
    await send();
    const waiting = (): unknown =>
      [...(this.open.get(caller.client)?.keys() ?? []), fresh].map((one) => one && owed(one)).find(Boolean);
    if (await comesTrue(caller, () => !waiting())) return;
    this.complaints.push(`undelivered: ${caller.process} never heard of ${JSON.stringify(waiting())}`);
  }

  async close(): Promise<void> {
    await Promise.all([...this.open.values()].flatMap((streams) => [...streams.values()].map((one) => one.close())));
  }

  private async consume({ client }: Caller, { items }: Listener<Item, Wish>, stream: Stream<Item>): Promise<void> {
    const { dice } = this.context;
    try {
      for await (const item of stream) {
        items.push(item);
        if (dice.chance(0.02)) await client.runtime.tasks.sleep(dice.scale(10, 1000));
      }
    } catch (error) {
      if (!hasCode(error, 'WATCH_GAP', 'CLOSED', 'STORAGE')) this.complaints.push(`unexpected error: ${error}`);
    }
  }
}
