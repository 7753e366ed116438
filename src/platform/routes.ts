import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { networkInterfaces } from 'node:os';
import type { Address } from '../core/address.ts';

/** How this machine is attached to the network. */
export interface Routes {
  /** Its addresses that another machine could use: neither loopback nor link-local. */
  externalHosts(): string[];
  /** The address from which it would reach the target, if it has a route there. */
  localHostToward(target: Address): Promise<string | undefined>;
}

export const realRoutes: Routes = {
  externalHosts: () =>
    Object.values(networkInterfaces())
      .flatMap((addresses) => addresses ?? [])
      .filter(({ internal, address }) => !internal && !/^(?:fe80:|169\.254\.)/i.test(address))
      .map(({ address }) => address),

  async localHostToward({ host, port }) {
    // Connecting a datagram socket picks a route and sends nothing, so the target need not be up.
    const socket = createSocket(host.includes(':') ? 'udp6' : 'udp4');
    try {
      await once(socket.bind({ exclusive: true }), 'listening');
      socket.connect(port, host);
      await once(socket, 'connect');
      return socket.address().address;
    } catch {
      return undefined;
    } finally {
      socket.close();
    }
  },
};
