import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ClassicLevel } from 'classic-level';
import { badInput } from '../exit.ts';
import { newSecret } from '../new-secret.ts';
import { ownSettings, writeSettings } from './project-files.ts';

interface DevState {
  readonly secret: string;
  /** Node n, counting from 0, last listened on the nth. */
  readonly addresses: readonly string[];
}

/** What `weftnet dev` keeps between runs. Holding it open shuts out a second `dev`. */
export class DevFolder {
  static readonly path = '.weftnet-dev';

  private constructor(
    private readonly db: ClassicLevel<string, DevState>,
    private state: DevState,
  ) {}

  static async open(): Promise<DevFolder> {
    const fresh = { secret: newSecret(), addresses: [] };
    // A first run that is going to be refused leaves no folder behind.
    if (!existsSync(DevFolder.path)) await ownSettings(fresh.secret);
    const { ClassicLevel } = await import('classic-level');
    await mkdir(DevFolder.path, { recursive: true, mode: 0o700 });
    await writeFile(join(DevFolder.path, '.gitignore'), '*\n');
    // LevelDB's lock is the operating system's, so unlike a pid file it cannot go stale.
    const db = new ClassicLevel<string, DevState>(join(DevFolder.path, 'state'), { valueEncoding: 'json' });
    await db.open().catch((error: Error & { cause?: { code?: string } }) => {
      if (error.cause?.code !== 'LEVEL_LOCKED') throw error.cause ?? error;
      throw badInput('"weftnet dev" is already running in this folder. Use that mesh, or stop it first.');
    });
    return new DevFolder(db, (await db.get('state')) ?? fresh);
  }

  get secret(): string {
    return this.state.secret;
  }

  get addresses(): readonly string[] {
    return this.state.addresses;
  }

  dataDir(index: number): string {
    return join(DevFolder.path, `node-${index + 1}`);
  }

  /** Records which nodes there are, and points weftnet.json at them. Those no longer listed must have been drained. */
  async setAddresses(addresses: readonly string[]): Promise<void> {
    const settings = { ...(await ownSettings(this.secret)), secret: this.secret, seeds: addresses };
    const before = this.addresses.length;
    this.state = { ...this.state, addresses };
    await this.db.put('state', this.state, { sync: true });
    await writeSettings(settings);
    for (let index = addresses.length; index < before; index++) {
      await rm(this.dataDir(index), { recursive: true, force: true });
    }
  }

  close(): Promise<void> {
    return this.db.close();
  }
}
