// Chat rooms over WebSocket: any node accepts the socket, and each room lives on its owner.
// Run it: node examples/chat.js
import { randomUUID } from 'node:crypto';
import { on, once } from 'node:events';
import { perKey } from 'weftnet';
import { createTestnet } from 'weftnet/testnet';
import { WebSocket, WebSocketServer } from 'ws';

/** In memory only, so a new owner starts with none. shared-document.js shows state that lasts. */
const recentLines = perKey(() => []);

const handlers = {
  recent: (call) => recentLines(call),
  async say(call, text) {
    const line = { id: randomUUID(), text };
    if (recentLines(call).push(line) > 50) recentLines(call).shift();
    await call.node.broadcast(call.key, line);
  },
};

async function follow(node, room, socket, signal) {
  // Subscribing first misses nothing, though a line may then come both ways.
  const live = await node.subscribe(room, { signal });
  const recent = await node.call(room, 'recent');
  for (const { text } of recent) socket.send(text);
  for await (const { id, text } of live) if (!recent.some((line) => line.id === id)) socket.send(text);
}

function serve(node) {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0, maxPayload: 4096 });
  return server.on('connection', (socket, { url: room }) => {
    const left = new AbortController();
    const hangUp = () => socket.close(1011);
    socket.on('close', () => left.abort()).on('error', hangUp);
    socket.on('message', (text) => node.call(room, 'say', String(text)).catch(hangUp));
    follow(node, room, socket, left.signal).catch(hangUp);
  });
}

// In production, each process has one node, from createNode({ handlers }).
const net = await createTestnet({ size: 3, handlers });
const servers = net.nodes.map(serve);
await Promise.all(servers.map((server) => once(server, 'listening')));

/** Joins a room, says one thing, and prints what it hears until it has heard so many lines. */
async function visit(at, room, text, lines) {
  const socket = new WebSocket(`ws://127.0.0.1:${servers[at].address().port}/${room}`);
  socket.on('open', () => socket.send(text));
  for await (const [line] of on(socket, 'message')) {
    console.log(`Heard in ${room} at node ${at}: ${line}`);
    if (--lines === 0) return socket.close();
  }
}
await Promise.all([visit(0, 'lobby', 'Hello', 2), visit(1, 'lobby', 'Hi', 2), visit(2, 'attic', 'Anyone?', 1)]);

for (const server of servers) server.close();
await net.close();
