import { type ChildProcess, fork } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { WeftnetError } from '../../core/errors.ts';
import type { NodeOptions } from '../../node/types.ts';
import { freeAddresses } from '../free-addresses.ts';
import { newSecret } from '../new-secret.ts';
import type { NodeReport } from './node-process.ts';

const startTimeoutMs = 30_000;

class NodeProcess {
  readonly ready: Promise<string>;
  private readonly child: ChildProcess;
  private readonly exited: Promise<unknown>;

  constructor(folder: string, options: NodeOptions) {
    this.child = fork(new URL('./node-process.js', import.meta.url), [folder], {
      cwd: folder,
      execArgv: [],
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    });
    this.exited = new Promise((resolve) => this.child.once('exit', resolve).on('error', resolve));
    this.ready = new Promise((resolve, reject) => {
      const fail = (cause: string): void => reject(new WeftnetError('UNAVAILABLE', `A node did not start: ${cause}`));
      this.child.once('message', ({ id, failure }: NodeReport) => (id ? resolve(id) : fail(String(failure))));
      this.exited.then((cause) => fail(`its process ended (${cause ?? this.child.signalCode}).`));
    });
    this.child.send(options);
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  async kill(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.exited;
  }
}

/** Node processes with a secret and a temporary folder of their own. */
export class DemoMesh {
  readonly folder = mkdtempSync(join(tmpdir(), 'weftnet-demo-'));
  readonly secret = newSecret();
  seeds: string[] = [];
  private processes: NodeProcess[] = [];
  private ids: string[] = [];

  /** Resolves to the process ids, once every node serves. */
  async start(count: number, signal: AbortSignal): Promise<(number | undefined)[]> {
    this.seeds = await freeAddresses(count);
    signal.throwIfAborted();
    const { folder, secret, seeds } = this;
    this.processes = seeds.map((listen, index) => {
      const dataDir = join(folder, `node-${index + 1}`);
      return new NodeProcess(folder, { secret, seeds, listen, dataDir, timeoutMs: startTimeoutMs });
    });
    this.ids = await Promise.all(this.processes.map(({ ready }) => ready));
    return this.processes.map(({ pid }) => pid);
  }

  /** Sends SIGKILL, and resolves to the process id once it is dead. */
  async kill(id: string): Promise<number | undefined> {
    const victim = this.processes[this.ids.indexOf(id)] as NodeProcess;
    await victim.kill();
    return victim.pid;
  }

  async remove(): Promise<void> {
    await Promise.all(this.processes.map((node) => node.kill()));
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }
}
