// Three web servers share one limit for each user. Run it: node examples/rate-limiter.js
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createTestnet } from 'weftnet/testnet';

const requestsPerMinute = 5;

function serve(node) {
  const requests = node.store('requests');
  return createServer(async (request, response) => {
    try {
      // The TTL counts from the increment that creates the record, so the minute starts at a user's first request.
      const count = await requests.increment(request.headers['x-user'] || 'anonymous', 1, { ttlMs: 60_000 });
      response.writeHead(count > requestsPerMinute ? 429 : 200).end();
    } catch {
      response.writeHead(503).end();
    }
  }).listen(0, '127.0.0.1');
}

// In production, each process has one node, from createNode().
const net = await createTestnet({ size: 3 });
const servers = net.nodes.map(serve);
await Promise.all(servers.map((server) => once(server, 'listening')));

const burst = Array.from({ length: 12 }, (_, index) => ({ user: index < 9 ? 'busy' : 'calm', at: index % 3 }));
for (const { user, at } of burst) {
  const { status } = await fetch(`http://127.0.0.1:${servers[at].address().port}`, { headers: { 'x-user': user } });
  console.log(`${user} at server ${at}: ${status}`);
}

for (const server of servers) server.close();
await net.close();
