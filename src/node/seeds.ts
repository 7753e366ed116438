import { hasCode, WeftnetError } from '../core/errors.ts';
import type { Random, Transport } from '../core/ports.ts';
import { type Identity, Refusal } from '../rpc/hello.ts';
import type { Rpc } from '../rpc/rpc.ts';
import type { ClientSettings } from './settings.ts';

/** A longer list is tried a random part at a time. */
const maxTriedAtOnce = 64;

export interface Encounter {
  readonly seed: string;
  readonly address: string;
  /** Who was there, which may be this node itself. */
  readonly met?: Identity;
  readonly error?: WeftnetError;
}

/** One attempt at all the seeds. */
export class SeedRound {
  constructor(
    readonly seeds: readonly string[],
    readonly encounters: readonly Encounter[],
    private readonly selfId: string,
  ) {}

  get others(): Identity[] {
    return this.encounters.flatMap(({ met }) => (met && met.id !== this.selfId ? [met] : []));
  }

  /** What is wrong with each seed that led to nobody. */
  get troubles(): string {
    const silent = this.seeds.filter((seed) => !this.encounters.some((one) => one.seed === seed && one.met));
    const describe = (seed: string): string =>
      this.encounters.find((one) => one.seed === seed)?.error?.message ?? `The name of ${seed} does not resolve yet.`;
    return silent.slice(0, 3).map(describe).join(' ');
  }

  /** Waiting cannot cure a copied folder, nor a secret or a mesh that no seed shares. */
  throwIfRefused(): void {
    const refusals = this.encounters.flatMap(({ error }) => (hasCode(error, 'UNAUTHORIZED') ? [error] : []));
    const fatal = refusals.find(isDuplicate) ?? (this.others.length === 0 ? refusals[0] : undefined);
    if (fatal) throw fatal;
  }
}

export function isDuplicate(error: unknown): boolean {
  return error instanceof Refusal && error.why === 'duplicate';
}

/** The way into the mesh. */
export class Seeds {
  constructor(
    private readonly list: ClientSettings['seeds'],
    private readonly transport: Transport,
    private readonly random: Random,
    private readonly rpc: Rpc,
  ) {}

  async addresses(): Promise<string[]> {
    return (await this.resolve(await this.list())).map(({ address }) => address);
  }

  /** Ends early once it meets a node that satisfies `isEnough`, so that a dead seed delays nobody. */
  async meet(isEnough: (met: Identity) => boolean): Promise<SeedRound> {
    const seeds = await this.list();
    const resolved = await this.resolve(seeds);
    const encounters: Encounter[] = [];
    await new Promise<void>((done, fail) => {
      const attempts = resolved.map(async (target) => {
        try {
          const met = await this.rpc.meet(target.address);
          encounters.push({ ...target, met });
          if (met.id !== this.rpc.self.id && isEnough(met)) done();
        } catch (error) {
          if (!(error instanceof WeftnetError)) throw error;
          encounters.push({ ...target, error });
        }
      });
      Promise.all(attempts).then(() => done(), fail);
    });
    return new SeedRound(seeds, [...encounters], this.rpc.self.id);
  }

  private async resolve(seeds: readonly string[]): Promise<Pick<Encounter, 'seed' | 'address'>[]> {
    const lists = await Promise.all(
      this.sample(seeds).map(async (seed) =>
        (await this.transport.resolve(seed)).map((address) => ({ seed, address })),
      ),
    );
    return this.sample(lists.flat());
  }

  private sample<T>(items: readonly T[]): T[] {
    if (items.length <= maxTriedAtOnce) return [...items];
    const first = Math.floor(this.random.fraction() * items.length);
    return [...items.slice(first), ...items.slice(0, first)].slice(0, maxTriedAtOnce);
  }
}
