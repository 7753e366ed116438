import { bytes, optional, peer, struct, uint } from '../core/codec.ts';
import type { Peer } from '../core/ids.ts';
import { limits } from '../core/limits.ts';
import type { Connection, ConnectionSink } from '../core/ports.ts';
import type { Tasks } from '../core/tasks.ts';
import type { Handlers } from './handlers.ts';
import type { Link } from './link.ts';
import { notice } from './messages.ts';

const opening = notice(1, 'tunnel.open', struct<{ channel: number; to: Peer }>({ channel: uint, to: peer }));
/** Without data, it closes the tunnel. */
const carrying = notice(
  2,
  'tunnel.data',
  struct<{ channel: number; data: Uint8Array | undefined }>({ channel: uint, data: optional(bytes) }),
);

const maxTunnelsPerLink = 1024;
/** Only a hello is sent before the far side answers. */
const maxEarlyBytes = 4096;

/** A connection carried inside a link. */
class Tunnel implements Connection {
  readonly localHost = '';
  private sink: ConnectionSink | undefined;
  private early: Buffer = Buffer.alloc(0);
  private ended = false;

  constructor(
    private readonly link: Link,
    private readonly channel: number,
    private readonly tasks: Tasks,
    private readonly forget: () => void,
  ) {}

  attach(sink: ConnectionSink): void {
    this.sink = sink;
    const { early, ended } = this;
    if (early.length > 0) this.tasks.soon(() => sink.data(early));
    if (ended) this.tasks.soon(() => sink.closed());
  }

  write(data: Uint8Array): boolean {
    for (let at = 0; at < data.length && !this.ended; at += limits.pageBytes) {
      const slice = data.subarray(at, at + limits.pageBytes);
      // A stream with a hole is worthless, and so is the news of its end if that is dropped too.
      if (!this.link.notify(carrying, { channel: this.channel, data: slice })) this.link.close();
    }
    return true;
  }

  close(): void {
    if (this.ended) return;
    this.sink = undefined;
    this.link.notify(carrying, { channel: this.channel, data: undefined });
    this.receive(undefined);
  }

  receive(data: Uint8Array | undefined): void {
    if (!data) {
      this.ended = true;
      this.forget();
      this.sink?.closed();
    } else if (this.sink) this.sink.data(data as Buffer);
    else if (this.early.length + data.length > maxEarlyBytes) this.close();
    else this.early = Buffer.concat([this.early, data]);
  }
}

export interface TunnelEnds {
  selfId(): string;
  /** Takes a tunnel that ends at this node, as it would take a new connection. */
  accept(connection: Connection): void;
  /** A direct link, so that a tunnel never has more than one relay. */
  directLink(to: Peer): Promise<Link>;
}

/** Joins two peers that cannot reach each other through a third that reaches both. */
export class Tunnels {
  private readonly byLink = new Map<Link, Map<number, Tunnel>>();
  private opened = 0;

  constructor(
    handlers: Handlers,
    private readonly tasks: Tasks,
    private readonly ends: TunnelEnds,
  ) {
    handlers.add(opening, ({ channel, to }, _from, link) => link && this.arrive(link, channel, to));
    handlers.add(carrying, ({ channel, data }, _from, link) => {
      if (link) this.byLink.get(link)?.get(channel)?.receive(data);
    });
  }

  open(through: Link, to: Peer): Connection {
    // The two ends of a link take odd and even numbers, so that they never choose the same one.
    const channel = 2 * ++this.opened + Number(through.dialled);
    const tunnel = this.add(through, channel);
    if (!through.notify(opening, { channel, to })) tunnel.close();
    return tunnel;
  }

  carries(link: Link): boolean {
    return (this.byLink.get(link)?.size ?? 0) > 0;
  }

  linkClosed(link: Link): void {
    for (const tunnel of this.byLink.get(link)?.values() ?? []) tunnel.receive(undefined);
    this.byLink.delete(link);
  }

  private add(link: Link, channel: number): Tunnel {
    const tunnels = this.byLink.get(link) ?? new Map<number, Tunnel>();
    const tunnel = new Tunnel(link, channel, this.tasks, () => {
      tunnels.delete(channel);
      if (tunnels.size === 0) this.byLink.delete(link);
    });
    this.byLink.set(link, tunnels.set(channel, tunnel));
    return tunnel;
  }

  private arrive(link: Link, channel: number, to: Peer): void {
    const near = this.add(link, channel);
    if ((this.byLink.get(link)?.size ?? 0) > maxTunnelsPerLink) near.close();
    else if (to.id === this.ends.selfId()) this.ends.accept(near);
    else {
      const relay = (onward: Link): void => {
        const far = this.open(onward, to);
        pipe(near, far);
        pipe(far, near);
      };
      this.tasks.spawn(() => this.ends.directLink(to).then(relay, () => near.close()));
    }
  }
}

function pipe(from: Connection, to: Connection): void {
  from.attach({ data: (data) => to.write(data), drain() {}, closed: () => to.close() });
}
