// The network and the disks of a run. They are made inside namespaces of its own, and end with its last process.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, statfsSync, statSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';

/** Where the clients are. */
export const hubAddress = '10.77.0.100';
const smallDiskMiB = 1024;

function run(command: string[], input?: string): void {
  execFileSync(command[0], command.slice(1), { input, stdio: ['pipe', 'ignore', 'inherit'] });
}

const ip = (words: string): void => run(['ip', ...words.split(' ')]);

export function makeHub(): void {
  if (process.pid !== 1 || Object.keys(networkInterfaces()).length > 0)
    throw new Error('This changes the network and the mounts, so it runs only in the namespaces of `npm run chaos`.');
  // `ip netns` keeps its names there.
  run(['mount', '-t', 'tmpfs', 'names', '/run']);
  ip('link add name hub type bridge');
  ip(`address add ${hubAddress}/24 dev hub`);
  ip('link set hub up');
}

/** A network namespace on the hub, with a folder. */
export class Host {
  readonly address: string;
  /** Put in front of a command, to run it here. */
  readonly enter: string[];
  private readonly rules = new Set<string[]>();

  constructor(
    readonly name: string,
    number: number,
    readonly folder: string,
    readonly hasSmallDisk: boolean,
  ) {
    this.address = `10.77.0.${number}`;
    this.enter = ['nsenter', `--net=/run/netns/${name}`];
    ip(`netns add ${name}`);
    ip(`link add name port${number} master hub up type veth peer name wire netns ${name}`);
    ip(`-netns ${name} address add ${this.address}/24 dev wire`);
    for (const link of ['wire', 'lo']) ip(`-netns ${name} link set ${link} up`);
    mkdirSync(folder);
    if (hasSmallDisk) run(['mount', '-t', 'tmpfs', '-o', `size=${smallDiskMiB}m`, name, folder]);
  }

  get dataDir(): string {
    return join(this.folder, 'data');
  }

  get diskBytes(): number {
    const paths = readdirSync(this.dataDir, { recursive: true, encoding: 'utf8' });
    const blocksOf = (path: string) => statSync(join(this.dataDir, path), { throwIfNoEntry: false })?.blocks ?? 0;
    return paths.reduce((sum, path) => sum + 512 * blocksOf(path), 0);
  }

  /** Applies nftables rules to the packets that this host receives. The result lifts them. */
  filter(...rules: string[]): () => void {
    this.rules.add(rules);
    this.loadRules();
    return () => {
      this.rules.delete(rules);
      this.loadRules();
    };
  }

  /** Shrinks the disk to a little more than it holds. The result makes room again. */
  fillDisk(leftKiB: number): () => void {
    const resize = (size: string) => run(['mount', '-o', `remount,size=${size}`, this.folder]);
    const { blocks, bfree, bsize } = statfsSync(this.folder);
    resize(`${((blocks - bfree) * bsize) / 1024 + leftKiB}k`);
    return () => resize(`${smallDiskMiB}m`);
  }

  /** Lets its folder be removed. */
  unmount(): void {
    if (this.hasSmallDisk) run(['umount', this.folder]);
  }

  private loadRules(): void {
    const rules = [...this.rules].flat().join('\n');
    const chain = `chain arriving {\ntype filter hook input priority 0\niif lo accept\n${rules}\n}`;
    run([...this.enter, 'nft', '-f', '-'], `flush ruleset\ntable ip faults {\n${chain}\n}\n`);
  }
}
