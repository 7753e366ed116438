import { type Codec, oneOf, string, struct, uint, union } from '../core/codec.ts';
import { WeftnetError } from '../core/errors.ts';
import type { Peer } from '../core/ids.ts';
import type { Connection } from '../core/ports.ts';
import type { Runtime } from '../core/tasks.ts';
import { type FrameSink, FrameStream } from './frame-stream.ts';

/** Rides in the frame's header, so that it can be read whatever becomes of the body. */
const protocolVersion = 1;
const helloFrame = 0;
const helloTimeoutMs = 5000;

export interface Identity extends Peer {
  /** Empty until the mesh is known. */
  readonly meshId: string;
  /** New at each start, which tells a restart or a copied folder from the same process. */
  readonly life: string;
  /** Rises with each recovery that the node takes part in. */
  readonly era: number;
}

const causes = ['version', 'mesh', 'stranger', 'duplicate', 'outcast'] as const;
type Cause = (typeof causes)[number];

type Greeting = { kind: 'refusal'; cause: Cause; message: string } | { kind: 'hello'; from: Identity; to: string };

const greeting: Codec<Greeting> = union<Greeting>({
  refusal: { cause: oneOf(causes), message: string },
  hello: {
    from: struct<Identity>({ id: string, address: string, meshId: string, life: string, era: uint }),
    to: string,
  },
});

/** The other side is there and has the secret, but will not talk. */
export class Refusal extends WeftnetError {
  constructor(
    readonly why: Cause,
    message: string,
  ) {
    super(why === 'stranger' ? 'UNAVAILABLE' : 'UNAUTHORIZED', message);
  }
}

export function outcastMessage({ id }: Pick<Peer, 'id'>): string {
  return `The mesh was recovered without node ${id}, whose data is now out of date. Start it with an empty folder.`;
}

export interface Handshake<T> {
  readonly self: () => Identity;
  /** Whether the mesh was recovered without this node. */
  readonly isOutcast: (remote: Identity) => boolean;
  /** Called from inside the last frame of the exchange, so that it can take over the stream before the next. */
  readonly open: (stream: FrameStream, remote: Identity) => T;
}

/** Greets the node that was dialled. `to` is the id that it must have, or empty for any. */
export function offerHello<T>(
  connection: Connection,
  runtime: Runtime,
  to: string,
  signal: AbortSignal,
  { self, open, isOutcast }: Handshake<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => stream.close();
    const stream = expectGreeting(connection, runtime, (answer) => {
      signal.removeEventListener('abort', abort);
      if (answer?.kind === 'hello' && !isOutcast(answer.from)) return resolve(open(stream, answer.from));
      if (answer?.kind === 'refusal') reject(new Refusal(answer.cause, answer.message));
      else reject(new WeftnetError('UNAVAILABLE', answer ? outcastMessage(answer.from) : 'No answer.'));
      stream.close();
    });
    stream.send('control', helloFrame, 0, protocolVersion, greeting, { kind: 'hello', from: self(), to });
    if (signal.aborted) abort();
    else signal.addEventListener('abort', abort);
  });
}

/** Answers a node that dialled this one. `isCopy` says whether another living process already has its id. */
export function answerHello(
  connection: Connection,
  runtime: Runtime,
  isCopy: (remote: Identity) => Promise<boolean>,
  { self, open, isOutcast }: Handshake<unknown>,
): FrameStream {
  const say = (answer: Greeting): boolean => stream.send('control', helloFrame, 0, protocolVersion, greeting, answer);
  const refuse = (cause: Cause, message: string): void => {
    say({ kind: 'refusal', cause, message });
    stream.close();
  };
  const stream = expectGreeting(connection, runtime, (hello) => {
    if (!hello) return stream.close();
    if (hello.kind === 'refusal') return refuse(hello.cause, hello.message);
    const { from, to } = hello;
    const { id, address, meshId } = self();
    if (from.meshId && meshId && from.meshId !== meshId) {
      return refuse('mesh', `${address} belongs to another mesh with the same secret. Check the seeds.`);
    }
    if (to && to !== id) return refuse('stranger', `${address} is now another node.`);
    runtime.tasks.spawn(async () => {
      if (await isCopy(from)) {
        const remedy = 'Its data folder was copied: start the copy with an empty folder.';
        return refuse('duplicate', `Node ${from.id} is already running elsewhere. ${remedy}`);
      }
      if (stream.isClosed) return;
      if (isOutcast(from)) return refuse('outcast', outcastMessage(from));
      say({ kind: 'hello', from: self(), to: from.id });
      open(stream, from);
    });
  });
  return stream;
}

/** Reports the first frame, or nothing if the connection ends or stays silent. */
function expectGreeting(
  connection: Connection,
  runtime: Runtime,
  report: (greeting: Greeting | undefined) => void,
): FrameStream {
  let reported = false;
  const finish = (result?: Greeting): void => {
    if (reported) return;
    reported = true;
    timer.cancel();
    report(result);
  };
  const timer = runtime.tasks.after(helloTimeoutMs, finish);
  const sink: FrameSink = {
    frame(kind, _request, version, body) {
      if (reported || kind !== helloFrame) throw new RangeError('Expected one hello');
      if (version === protocolVersion) return finish(greeting.decode(body));
      const message = `Protocol versions ${version} and ${protocolVersion} cannot talk. Upgrade the older side.`;
      finish({ kind: 'refusal', cause: 'version', message });
    },
    heard() {},
    closed: finish,
  };
  return new FrameStream(connection, runtime, sink);
}
