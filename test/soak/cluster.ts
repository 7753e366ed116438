import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Member } from './member.ts';
import { Host, makeHub } from './site.ts';

const port = 7946;
const portBehindProxy = 7947;
const proxyScript = fileURLToPath(new URL('delay-proxy.js', import.meta.url));

/** Two nodes are never killed, so that a leak in them has the whole run to show. */
const roles = [
  { name: 'steady', isMortal: false, hasSmallDisk: false, isFar: false },
  { name: 'steady-far', isMortal: false, hasSmallDisk: false, isFar: true },
  { name: 'mortal', isMortal: true, hasSmallDisk: false, isFar: false },
  { name: 'cramped', isMortal: true, hasSmallDisk: true, isFar: false },
  { name: 'cramped-far', isMortal: true, hasSmallDisk: true, isFar: true },
];

export interface Seat {
  readonly host: Host;
  readonly member: Member;
  readonly isMortal: boolean;
  /** In front of a far node. */
  readonly proxy: ChildProcess | undefined;
  /** Set while a fault has its process, so that no other takes it. */
  isTaken: boolean;
  /** From when its disk fills until its process is next started. */
  mayLackRoom: boolean;
}

/** Five nodes, each on a host of its own. */
export class Cluster {
  readonly secret = randomBytes(32).toString('hex');
  readonly seeds: string[];
  readonly seats: Seat[];
  /** How often a node has said that its disk is full. */
  fullDisksMet = 0;
  private readonly folder: string;

  constructor(violated: (what: string) => void) {
    makeHub();
    this.folder = mkdtempSync(join(tmpdir(), 'weftnet-chaos-'));
    const hosts = roles.map(
      ({ name, hasSmallDisk }, at) => new Host(name, at + 1, join(this.folder, name), hasSmallDisk),
    );
    this.seeds = hosts.map(({ address }) => `${address}:${port}`);
    this.seats = roles.map(({ name, isMortal, isFar }, at) => {
      const host = hosts[at];
      const advertise = this.seeds[at];
      const listen = isFar ? `127.0.0.1:${portBehindProxy}` : advertise;
      const options = { listen, advertise, seeds: this.seeds, expect: roles.length, dataDir: host.dataDir };
      const member = new Member(name, this.secret, options, [...host.enter, process.execPath, '--expose-gc']);
      const [program, ...args] = [...host.enter, process.execPath, proxyScript, `${port}`, `${portBehindProxy}`];
      const proxy = isFar ? spawn(program, args, { stdio: ['pipe', 'inherit', 'inherit'] }) : undefined;
      const seat = { host, member, isMortal, proxy, isTaken: false, mayLackRoom: false };
      const isExcused = (text: string): boolean =>
        seat.mayLackRoom && text.includes('STORAGE') && ++this.fullDisksMet > 0;
      member.on('complaint', ({ text }) => isExcused(text) || violated(`node error: ${name}: ${text}`));
      member.on('exit', (text) => isExcused(text) || violated(`node error: ${name} exited with ${text}`));
      member.start();
      return seat;
    });
  }

  async close(): Promise<void> {
    for (const { host, member, proxy } of this.seats) {
      proxy?.kill();
      await member.kill();
      host.unmount();
    }
    rmSync(this.folder, { recursive: true });
  }
}
