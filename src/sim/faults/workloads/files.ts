import { hasCode } from '../../../core/errors.ts';
import type { WaitOptions } from '../../../core/wait-options.ts';
import { chunkBytes, hashOf, Manifest } from '../../../files/manifest.ts';
import type { Files } from '../../../files/types.ts';
import type { Operation } from '../../check/history.ts';
import type { Caller, Workload, WorkloadContext } from './workload.ts';

const store = 'files';
/** The first files are added, removed and added again by all callers at once. The others are added and left alone. */
const contested = 2;
const sizes = [0, 3000, chunkBytes + 1, 10, 700, 20_000];
/** A step on files costs as much as many on records. */
const busyChance = 0.15;

interface Content {
  readonly id: string;
  readonly bytes: Buffer;
}

function contentOf(size: number, salt: string): Content {
  const bytes = Buffer.alloc(size, `${salt}: the file of ${size} bytes. `);
  const starts = Array.from({ length: Math.ceil(size / chunkBytes) }, (_, index) => index * chunkBytes);
  return {
    bytes,
    id: Manifest.of(
      size,
      starts.map((at) => hashOf(bytes.subarray(at, at + chunkBytes))),
    ).id,
  };
}

const endOf = ({ outcome, return: at }: Operation): number =>
  outcome === 'ok' && at !== null ? at : Number.POSITIVE_INFINITY;

/** Adds, removes and reads of a few files, which race each other and repair. */
class FileTraffic implements Workload {
  private readonly contents: Content[];

  constructor(private readonly context: WorkloadContext) {
    this.contents = sizes.map((size) => contentOf(size, context.dice.hex(8)));
  }

  async step(caller: Caller): Promise<void> {
    const { dice } = this.context;
    if (!dice.chance(busyChance)) return;
    const wait = { timeoutMs: dice.scale(200, 10_000) };
    const index = dice.below(sizes.length);
    const content = this.contents[index] as Content;
    const { id, bytes } = content;
    if (index < contested && dice.chance(0.3))
      await this.record(caller, 'remove', id, (files) => files.remove(id, wait));
    else if (dice.chance(index < contested ? 0.5 : 0.1)) {
      await this.record(caller, 'add', id, async (files) => {
        if ((await files.add(bytes, wait)).id !== id) throw new Error(`An add gave another id than ${id}.`);
      });
    } else await this.read(caller, content, wait);
  }

  /** An add that was never acknowledged may have left its only copy on a disk that was then wiped. */
  async finish(caller: Caller): Promise<void> {
    for (const content of this.contents) {
      if (this.mustBe('add', 'remove', content.id, Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY))
        await this.read(caller, content, {});
      else await this.record(caller, 'stat', content.id, async (files) => (await files.stat(content.id)) !== undefined);
    }
  }

  check(): string[] {
    return this.context.history.of(store).flatMap((seen) => {
      if (seen.outcome !== 'ok' || seen.operation === 'add') return [];
      const isWrong = seen.result
        ? this.mustBe('remove', 'add', seen.key, seen.call, endOf(seen))
        : this.mustBe('add', 'remove', seen.key, seen.call, endOf(seen), seen);
      return isWrong ? `${seen.result ? 'revived' : 'lost'} file: ${JSON.stringify(seen)}` : [];
    });
  }

  async tidy({ client }: Caller): Promise<void> {
    for (const { id } of this.contents) await client.files.remove(id);
  }

  /** Whether one `done` ended before `from`, and no `undone` can have taken effect between its call and `to`. */
  private mustBe(done: string, undone: string, id: string, from: number, to: number, except?: Operation): boolean {
    const all = this.context.history.of(store).filter((one) => one.key === id && one !== except);
    const undoings = all.filter(({ operation, call }) => operation === undone && call <= to);
    const lastUndone = Math.max(
      Number.NEGATIVE_INFINITY,
      ...undoings.filter(({ outcome }) => outcome !== 'failed').map(endOf),
    );
    return all.some((one) => one.operation === done && endOf(one) < from && one.call > lastUndone);
  }

  private read(caller: Caller, { id, bytes }: Content, wait: WaitOptions): Promise<void> {
    return this.record(caller, 'read', id, async (files) => {
      try {
        if (Buffer.concat(await files.read(id, wait).toArray()).equals(bytes)) return true;
      } catch (error) {
        if (hasCode(error, 'NOT_FOUND')) return false;
        throw error;
      }
      throw new Error(`A read of ${id} gave other bytes than were added.`);
    });
  }

  private async record(
    { process, client }: Caller,
    operation: string,
    key: string,
    run: (files: Files) => Promise<unknown>,
  ): Promise<void> {
    await this.context.history.record({ process, store, operation, key }, () => run(client.files));
  }
}

export const filesWorkload = (context: WorkloadContext): Workload => new FileTraffic(context);
