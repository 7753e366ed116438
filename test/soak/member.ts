import { type ChildProcess, spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import type { NodeOptions } from '../../src/index.ts';

const script = fileURLToPath(new URL('node.js', import.meta.url));

/** A place in a mesh of real processes, through all restarts. It emits what node.js reports, and `exit` if that ends by itself. */
export class Member extends EventEmitter {
  private child: ChildProcess | undefined;

  constructor(
    readonly name: string,
    private readonly secret: string,
    readonly options: NodeOptions,
    /** What runs the script. With `--expose-gc`, it reports what it uses. */
    private readonly command = [process.execPath],
  ) {
    super();
  }

  start(): void {
    const [program, ...args] = [...this.command, script, JSON.stringify(this.options)];
    const child = spawn(program, args, { env: { PATH: process.env.PATH, WEFTNET_SECRET: this.secret } });
    this.child = child;
    let stderr = '';
    child.stderr.on('data', (text) => {
      stderr += text;
    });
    createInterface(child.stdout).on('line', (line) => {
      const { event, ...fields } = JSON.parse(line);
      this.emit(event, fields);
    });
    child.on('close', (code, signal) => {
      if (this.child !== child) return;
      this.child = undefined;
      this.emit('exit', `${code ?? signal}: ${stderr}`);
    });
  }

  signal(signal: 'SIGSTOP' | 'SIGCONT'): void {
    this.child?.kill(signal);
  }

  async kill(): Promise<void> {
    const { child } = this;
    this.child = undefined;
    if (child?.kill('SIGKILL')) await once(child, 'close');
  }
}
