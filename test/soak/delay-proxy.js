// Passes connections on to a port of this host, and holds their bytes back by the milliseconds last read from its input.
// It stands in for `tc netem`, which not every kernel has.
import { connect, createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { pipeline, Transform } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';

const [from, to] = process.argv.slice(2).map(Number);
let delayMs = 0;
createInterface(process.stdin).on('line', (line) => {
  delayMs = Number(line);
});

function forward(source, target) {
  // Two stages, so that each piece is timed from its own arrival and not from the release of the one before.
  const stamp = new Transform({
    readableObjectMode: true,
    readableHighWaterMark: 1024,
    transform: (bytes, _, done) => done(null, { bytes, dueAt: performance.now() + delayMs }),
  });
  async function* release(pieces) {
    for await (const { bytes, dueAt } of pieces) {
      if (dueAt > performance.now()) await sleep(dueAt - performance.now());
      yield bytes;
    }
  }
  pipeline(source, stamp, release, target, (error) => error && source.destroy() && target.destroy());
}

const options = { noDelay: true, allowHalfOpen: true };
createServer(options, (outer) => {
  const inner = connect({ ...options, host: '127.0.0.1', port: to });
  forward(outer, inner);
  forward(inner, outer);
}).listen(from);
