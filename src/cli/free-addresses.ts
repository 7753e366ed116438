import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';

const host = '127.0.0.1';

async function hold(port: number): Promise<Server> {
  const server = createServer((socket) => socket.destroy()).listen(port, host);
  await once(server, 'listening');
  return server;
}

/**
 * Distinct loopback addresses that are free now, for nodes that must know each other before they start.
 * Each preferred address keeps its place if it is free.
 */
export async function freeAddresses(count: number, preferred: readonly string[] = []): Promise<string[]> {
  const ports = Array.from({ length: count }, (_, index) => Number(preferred[index]?.split(':')[1] ?? 0));
  const servers = await Promise.all(ports.map((port) => hold(port).catch(() => hold(0))));
  const addresses = servers.map((server) => `${host}:${(server.address() as AddressInfo).port}`);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return addresses;
}
