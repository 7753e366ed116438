import { Readable } from 'node:stream';
import type { FileSystem } from '../core/file-system.ts';
import type { StoredFile } from '../files/catalog.ts';
import type { FileContext } from '../files/context.ts';
import type { FileClient } from '../files/file-client.ts';
import type { Files } from '../files/types.ts';
import type { Store } from '../records/types.ts';

/** What the files code is given by its node or client. */
export interface FileAccess extends Pick<FileContext, 'runtime' | 'rpc' | 'gateway'> {
  /** It stays open while the node closes, for the transfers that are finishing. */
  readonly store: Store<StoredFile>;
}

/** What a client loads when it first needs it. */
export interface FileCode {
  open(access: FileAccess, zone: string | undefined, fileSystem: FileSystem): FileClient;
  readonly fileSystem: FileSystem;
}

/** Runs a call unless the node is closing, and has `close` wait a little for it. */
type Run = <T>(call: () => Promise<T>) => Promise<T>;

/** The public face of files. Their code is loaded at the first call, so a client that has no use for it starts sooner. */
export function filesOf(load: () => FileClient | Promise<FileClient>, run: Run): Files {
  let loaded: FileClient | Promise<FileClient> | undefined;
  const use = <T>(call: (files: FileClient) => T | Promise<T>): Promise<T> =>
    run(async () => {
      loaded ??= load();
      return call(await loaded);
    });
  return {
    add(source, options) {
      const added = use((files) => files.add(source, options));
      if (!(source instanceof Readable)) return added;
      // A stream that fails before it is read would crash the process. Reading it later throws the same error.
      source.on('error', () => {});
      return added.catch((error: unknown) => {
        // Destroying a server's request would take the socket that its answer needs.
        if (!('method' in source && source.method)) source.destroy();
        throw error;
      });
    },
    fetch: (id, path, options) => use((files) => files.fetch(id, path, options)),
    stat: (id, options) => use((files) => files.stat(id, options)),
    remove: (id, options) => use((files) => files.remove(id, options)),
    async *list(options) {
      yield* await use((files) => files.list(options));
    },
    read(id, options) {
      const stop = new AbortController();
      let chunks: AsyncGenerator<Uint8Array> | undefined;
      const next = async (): Promise<Uint8Array | null> => {
        chunks ??= await use((files) => files.read(id, options, stop.signal));
        return (await chunks.next()).value ?? null;
      };
      return new Readable({
        read() {
          next().then(
            (bytes) => this.push(bytes),
            (error) => this.destroy(error),
          );
        },
        destroy(error, done) {
          stop.abort();
          done(error);
        },
      });
    },
  };
}
