import { peer, struct, uint } from '../core/codec.ts';
import type { Peer } from '../core/ids.ts';
import type { Connection } from '../core/ports.ts';
import type { Tasks } from '../core/tasks.ts';
import type { Handlers } from './handlers.ts';
import type { Link } from './link.ts';
import { notice } from './messages.ts';
import { carrying, Tunnel, taken } from './tunnel.ts';

const opening = notice(1, 'tunnel.open', struct<{ channel: number; to: Peer }>({ channel: uint, to: peer }));
const maxTunnelsPerLink = 1024;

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
    handlers.add(taken, ({ channel, bytes }, _from, link) => {
      if (link) this.byLink.get(link)?.get(channel)?.credit(bytes);
    });
  }

  open(through: Link, to: Peer): Tunnel {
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

/** Takes no more from one side than the other side takes on. */
function pipe(from: Tunnel, to: Tunnel): void {
  from.attach({ data: (data) => to.write(data) || from.pause(), drain: () => to.resume(), closed: () => to.close() });
}
