// Runs the built command, dist/cli/main.js, as real processes.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { reservedAddresses } from './addresses.ts';

export const mainScript = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export interface RunOptions {
  /** Added to the sandbox's variables; `undefined` removes one. */
  env?: NodeJS.ProcessEnv;
  input?: string | Uint8Array;
  /** Writes fail, as on a full disk, once a file reaches this many blocks of `ulimit -f`. */
  maxFileBlocks?: number;
}

/** One run of `weftnet`, with what it has printed so far. */
export class Run {
  readonly child: ChildProcessWithoutNullStreams;
  /** The exit code, or the signal that ended it. */
  readonly exited: Promise<number | string>;
  stderr = '';
  private readonly chunks: Buffer[] = [];

  constructor(args: string[], cwd: string, { env, input, maxFileBlocks }: RunOptions) {
    const limit = maxFileBlocks ? ['sh', '-c', `ulimit -f ${maxFileBlocks}; exec "$0" "$@"`] : [];
    const [program, ...rest] = [...limit, process.execPath, mainScript, ...args];
    this.child = spawn(program, rest, { cwd, env });
    this.child.stdout.on('data', (chunk) => this.chunks.push(chunk));
    this.child.stderr.setEncoding('utf8').on('data', (text) => {
      this.stderr += text;
    });
    // The command may exit without reading its input.
    this.child.stdin.on('error', () => {}).end(input);
    this.exited = new Promise((resolve) => this.child.on('close', (code, signal) => resolve(code ?? String(signal))));
  }

  get bytes(): Buffer {
    return Buffer.concat(this.chunks);
  }

  get stdout(): string {
    return this.bytes.toString();
  }

  /** Resolves once the stream's text matches, and rejects if the process ends first. */
  printed(pattern: RegExp, stream: 'stdout' | 'stderr' = 'stdout'): Promise<RegExpExecArray> {
    return new Promise((resolve, reject) => {
      const look = () => {
        const match = pattern.exec(this[stream]);
        if (!match) return;
        this.child[stream].off('data', look);
        resolve(match);
      };
      this.child[stream].on('data', look);
      look();
      this.exited.then((code) => reject(new Error(`Ended with ${code} before printing ${pattern}:\n${this.stderr}`)));
    });
  }

  kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | string> {
    this.child.kill(signal);
    return this.exited;
  }
}

/** A `weftnet serve` that keeps its address and folder across restarts. */
export class NodeProcess {
  /** Known once it has been ready. */
  id = '';
  run: Run;

  constructor(
    readonly address: string,
    readonly dataDir: string,
    private readonly launch: () => Run,
  ) {
    this.run = launch();
  }

  async ready(): Promise<this> {
    const [line] = await this.run.printed(/^.*"event":"ready".*\n/m);
    this.id = JSON.parse(line).id;
    return this;
  }

  kill(signal?: NodeJS.Signals): Promise<number | string> {
    return this.run.kill(signal);
  }

  /** Kills it if it still runs. Restart a stopped majority together, since none is ready without the others. */
  async restart(): Promise<this> {
    await this.kill();
    this.run = this.launch();
    return this.ready();
  }
}

/** A temporary folder, a secret, and the processes started there. `close` removes them all. */
export class Sandbox {
  readonly folder = mkdtempSync(join(tmpdir(), 'weftnet-test-'));
  readonly secret = randomBytes(32).toString('hex');
  readonly nodes: NodeProcess[] = [];
  private readonly runs: Run[] = [];

  get seeds(): string[] {
    return this.nodes.map((node) => node.address);
  }

  /** Starts a command that knows this sandbox's secret and nodes, and none of the developer's own settings. */
  start(args: string[], { env, ...options }: RunOptions = {}): Run {
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('WEFTNET_'));
    const mesh = { WEFTNET_SECRET: this.secret, WEFTNET_SEEDS: this.seeds.join(',') || undefined };
    const run = new Run(args, this.folder, { env: { ...Object.fromEntries(inherited), ...mesh, ...env }, ...options });
    this.runs.push(run);
    return run;
  }

  /** Runs a command to its end. */
  async run(args: string[], options?: RunOptions) {
    const run = this.start(args, options);
    return { code: await run.exited, stdout: run.stdout, stderr: run.stderr, bytes: run.bytes };
  }

  /** Starts nodes and waits until they serve. The first ones found the mesh together, and later ones join it. */
  async serve(count: number, flags: string[] = []): Promise<NodeProcess[]> {
    const addresses = await reservedAddresses(count);
    const seeds = (this.nodes.length > 0 ? this.seeds : addresses).join(',');
    const started = addresses.map((address, index) => {
      const dataDir = join(this.folder, `node-${this.nodes.length + index}`);
      const args = ['serve', '--json', '--listen', address, '--seeds', seeds, '--data-dir', dataDir, ...flags];
      return new NodeProcess(address, dataDir, () => this.start(args));
    });
    this.nodes.push(...started);
    return Promise.all(started.map((node) => node.ready()));
  }

  async close(): Promise<void> {
    await Promise.all(this.runs.map((run) => run.kill()));
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
