import { execFile } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { realPorts } from '../../src/platform/ports.ts';
import { World } from '../../src/sim/world/world.ts';

export const secret = 'a secret that is long enough for a mesh';

export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'weftnet-ports-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

function realSide() {
  return { run: (promise) => promise, process: (key = secret) => ({ ...realPorts([key]), host: '127.0.0.1' }) };
}

function simulatedSide() {
  const world = new World({ seed: 1, jitterMs: 3 });
  let machines = 0;
  return {
    run: (promise) => world.run(promise),
    process(key = secret) {
      const machine = world.machine(`10.0.0.${++machines}`);
      machine.secret = key;
      return { ...machine.boot(), host: machine.host };
    },
  };
}

/** Each gives `process()` for a new process's ports, and `run(promise)` to let time pass until it settles. */
export const sides = [
  ['real', realSide],
  ['simulated', simulatedSide],
];

export const never = new AbortController().signal;

/** A list that can be waited on. */
export function log() {
  const items = [];
  let wake = () => {};
  return {
    items,
    add(item) {
      items.push(item);
      wake();
    },
    async until(holds) {
      while (!holds(items)) await new Promise((resolve) => (wake = resolve));
    },
  };
}

/** Attaches a sink that records what it hears: buffers, 'drain' and 'closed'. */
export function record(connection) {
  const heard = log();
  connection.attach({ data: heard.add, drain: () => heard.add('drain'), closed: () => heard.add('closed') });
  const bytes = () => Buffer.concat(heard.items.filter(Buffer.isBuffer));
  return {
    events: heard.items,
    bytes,
    text: () => bytes().toString(),
    until: (event) => heard.until((items) => items.includes(event)),
    untilBytes: (count) => heard.until(() => bytes().length >= count),
  };
}

/** Listens until the test ends, and collects the accepted connections. */
export async function serve(transport, address) {
  const accepted = log();
  const listener = await transport.listen(address, accepted.add);
  onTestFinished(() => {
    for (const connection of accepted.items) connection.close();
    return listener.close();
  });
  return {
    listener,
    address: listener.address,
    accepted: accepted.items,
    async dial(from) {
      const before = accepted.items.length;
      const near = await from.connect(listener.address, never);
      onTestFinished(() => near.close());
      await accepted.until((items) => items.length > before);
      return [near, accepted.items[before]];
    },
  };
}

/**
 * Gives the output of a module run in a process of its own, and fails unless that ends by itself.
 * In the text, `src/` stands for this project's sources. `shell` is run first, to set limits.
 */
export async function runScript(text, { env = {}, shell = 'true' } = {}) {
  const script = join(scratchFolder(), 'script.mjs');
  writeFileSync(script, text.replaceAll("'src/", `'${new URL('../../src/', import.meta.url)}`));
  const command = ['-c', `${shell} && exec "$@"`, 'sh', process.execPath, '--import', 'tsx', script];
  const { stdout } = await promisify(execFile)('sh', command, { env: { ...process.env, ...env }, timeout: 90_000 });
  return stdout.trim();
}
