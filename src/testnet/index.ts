import { WeftnetError } from '../core/errors.ts';
import { MemoryStorage } from '../core/memory-storage.ts';
import { silentLogger } from '../core/tasks.ts';
import { Lifetime } from '../node/lifetime.ts';
import { checkOptions, count, handlers } from '../node/option-rules.ts';
import type { NodeSettings } from '../node/settings.ts';
import { startNode } from '../node/start.ts';
import type { AnyHandlers, Handlers, WeftnetNode } from '../node/types.ts';
import { realFileSystem } from '../platform/file-system.ts';
import { realPorts } from '../platform/ports.ts';
import { realRandom } from '../platform/random.ts';

export interface TestnetOptions<H extends Handlers> {
  /** How many nodes. Default 3. */
  size?: number;
  /** For every node. */
  handlers?: H;
}

export interface Testnet<H extends Handlers = AnyHandlers> extends AsyncDisposable {
  readonly nodes: WeftnetNode<H>[];
  /** For `connect` and `createNode`, with the nodes' addresses as seeds. */
  readonly secret: string;
  /** Stops a node at once, with no hand-over, as if its process had died. It takes a node, or an owner from `lookup`. */
  crash(node: { readonly id: string }): Promise<void>;
  /** Closes all nodes at once. */
  close(): Promise<void>;
}

/** A mesh inside this process, on loopback and in memory, for tests. It reads no variable and no file. */
export async function createTestnet<H extends Handlers = AnyHandlers>(
  options: TestnetOptions<H> = {},
): Promise<Testnet<H>> {
  checkOptions(options, { size: count, handlers }, 'createTestnet');
  const { size = 3 } = options;
  const secret = realRandom.hex(64);
  const ports = { ...realPorts([secret]), fileSystem: realFileSystem };
  const failure = new AbortController();
  const addresses: string[] = [];
  const settings: NodeSettings = {
    listen: '127.0.0.1:0',
    advertise(bound) {
      addresses.push(bound);
      return bound;
    },
    seeds: () => (size > 1 ? addresses : []),
    expect: size > 1 ? size : undefined,
    handlers: options.handlers,
    logger: silentLogger,
    signal: failure.signal,
  };
  const lifetimes = Array.from({ length: size }, () => new Lifetime(settings, ports));
  const started = await Promise.all(
    lifetimes.map((lifetime) =>
      startNode(settings, { ...ports, storage: new MemoryStorage() }, lifetime).catch((error) => failure.abort(error)),
    ),
  );
  const nodes: WeftnetNode[] = started.filter((node) => node !== undefined);
  const close = async (): Promise<void> => void (await Promise.all(nodes.map((node) => node.close())));
  if (failure.signal.aborted) await close();
  failure.signal.throwIfAborted();
  const crash: Testnet['crash'] = async (victim) => {
    const lifetime = lifetimes[nodes.findIndex(({ id }) => id === victim?.id)];
    if (!lifetime) throw new WeftnetError('INVALID_ARGUMENT', "crash takes one of this testnet's nodes.");
    await lifetime.end();
  };
  return { nodes: [...nodes] as WeftnetNode<H>[], secret, crash, close, [Symbol.asyncDispose]: close };
}
