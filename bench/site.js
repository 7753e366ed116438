import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { freeAddresses } from '../dist/cli/free-addresses.js';

const workerScript = fileURLToPath(new URL('worker.js', import.meta.url));
const patienceMs = 120_000;
const exitPatienceMs = 15_000;
const keptOutputChars = 4000;

/** The user's own settings could point a server at a real cluster, or change the defaults that are measured. */
const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(WEFTNET|ETCD)_/.test(name)));

const sites = new Set();
process.on('exit', () => {
  for (const site of sites) site.destroy();
});
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130));

/** The folder and the processes of one system, for one row. None of them outlives the benchmark. */
export class Site {
  #root = mkdtempSync(join(tmpdir(), 'weftnet-bench-'));
  #children = [];
  #system;
  #profilePrefix;
  #fail;
  /** Rejects when any of the processes ends. */
  #failed = new Promise((_, reject) => {
    this.#fail = reject;
  });

  /** With `profilePrefix`, each Node process leaves a CPU profile whose path starts so. */
  constructor(system, profilePrefix) {
    this.#system = system;
    this.#profilePrefix = profilePrefix;
    this.#failed.catch(() => {});
    sites.add(this);
  }

  folder(name) {
    const path = join(this.#root, name);
    mkdirSync(path);
    return path;
  }

  /** Free `127.0.0.1:port` addresses. */
  addresses(count) {
    return freeAddresses(count);
  }

  /** Starts a server, and resolves to its process once it has printed something that matches `ready`. */
  server(label, command, args, { ready, env }) {
    const { child, output } = this.#spawn(label, command, args, env, []);
    const printed = new Promise((resolve) => {
      for (const stream of [child.stdout, child.stderr])
        stream.on('data', () => ready.test(output()) && resolve(child));
    });
    return this.#watch(printed, () => `${label} did not start:\n${output()}`);
  }

  nodeServer(label, args, options) {
    return this.server(label, process.execPath, [...this.#nodeFlags(label), ...args], options);
  }

  /** Runs the system's `host(settings)` in a process of its own, and resolves to its result. */
  host(settings) {
    return this.worker('host')('host', settings);
  }

  /** Starts worker.js, and gives a function that calls one of its methods. */
  worker(label) {
    const args = [...this.#nodeFlags(label), workerScript, this.#system.name];
    const { child, output } = this.#spawn(label, process.execPath, args, {}, ['ipc']);
    return async (method, argument, expectedMs = 0) => {
      const answered = once(child, 'message');
      child.send({ method, argument });
      const late = () => `${label} did not finish ${method}:\n${output()}`;
      const [{ result }] = await this.#watch(answered, late, expectedMs);
      return result;
    };
  }

  /** Ends one server, which is then no failure. */
  async kill(child) {
    child.kill('SIGKILL');
    await once(child, 'close');
  }

  async stop() {
    const signal = this.#profilePrefix ? 'SIGTERM' : 'SIGKILL';
    for (const { child, closed } of this.#children.toReversed()) {
      const timer = setTimeout(() => child.kill('SIGKILL'), exitPatienceMs);
      child.kill(signal);
      await closed;
      clearTimeout(timer);
    }
    this.destroy();
  }

  destroy() {
    for (const { child } of this.#children) child.kill('SIGKILL');
    rmSync(this.#root, { recursive: true, force: true, maxRetries: 10 });
    sites.delete(this);
  }

  #nodeFlags(label) {
    if (!this.#profilePrefix) return [];
    const path = `${this.#profilePrefix}-${label}.cpuprofile`;
    return ['--cpu-prof', `--cpu-prof-dir=${dirname(path)}`, `--cpu-prof-name=${basename(path)}`];
  }

  #spawn(label, command, args, env, channels) {
    const stdio = ['ignore', 'pipe', 'pipe', ...channels];
    const child = spawn(command, args, { cwd: this.#root, env: { ...inherited, ...env }, stdio });
    let output = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        output = output.slice(-keptOutputChars) + text;
      });
    }
    child.on('error', this.#fail);
    const closed = new Promise((resolve) => child.on('close', (code, signal) => resolve(code ?? signal)));
    closed.then((cause) => child.killed || this.#fail(new Error(`${label} ended with ${cause}:\n${output}`)));
    this.#children.push({ child, closed });
    return { child, output: () => output };
  }

  #watch(promise, describeDelay, expectedMs = 0) {
    const timer = setTimeout(() => this.#fail(new Error(describeDelay())), expectedMs + patienceMs);
    return Promise.race([promise, this.#failed]).finally(() => clearTimeout(timer));
  }
}
