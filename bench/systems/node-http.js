import { once } from 'node:events';
import { Agent, createServer, request } from 'node:http';

/** Quicker than node:stream/consumers, which would hold this peer back. */
function readJson(message, use) {
  let text = '';
  message.setEncoding('utf8');
  message.on('data', (chunk) => {
    text += chunk;
  });
  message.on('end', () => use(JSON.parse(text)));
}

export default [
  {
    name: 'node-http',
    guarantees:
      'Three server processes, taken in turn. No TLS; JSON over keep-alive connections, one for each operation in ' +
      'flight; one hop; a key has no owner.',

    start: (site) => Promise.all([0, 1, 2].map(() => site.host())),

    async host() {
      const server = createServer((incoming, response) => {
        readJson(incoming, (value) => response.end(JSON.stringify(value)));
      });
      // Another system's round must not cost this one its connections.
      server.keepAliveTimeout = 0;
      await once(server.listen(0, '127.0.0.1'), 'listening');
      return server.address().port;
    },

    connect(ports) {
      const agent = new Agent({ keepAlive: true });
      let turn = 0;
      return {
        call: (key, value) =>
          new Promise((resolve, reject) => {
            const options = {
              agent,
              host: '127.0.0.1',
              port: ports[turn++ % ports.length],
              method: 'POST',
              path: `/${key}`,
            };
            request(options, (response) => readJson(response, resolve))
              .on('error', reject)
              .end(JSON.stringify(value));
          }),
      };
    },
  },
];
