import type { Peer } from '../../core/ids.ts';
import type { Identity } from '../../rpc/hello.ts';
import type { Notice } from '../../rpc/messages.ts';

/** The receiving half of a stand-in for `Rpc`. A message arrives as the object that was sent. */
export class Switchboard {
  readonly self: Identity;
  private readonly handlers = new Map<number, (body: never, from: Identity) => unknown>();

  constructor(self: Peer) {
    this.self = { ...self, meshId: '', life: '', era: 0 };
  }

  handle<Body>(message: Notice<Body>, handler: (body: Body, from: Identity) => unknown): void {
    this.handlers.set(message.id, handler);
  }

  on<Body>(notice: Notice<Body>, handler: (body: Body, from: Identity) => void): void {
    this.handle(notice, handler);
  }

  protected receive<Body>(message: Notice<Body>, body: Body, from: Identity): unknown {
    return this.handlers.get(message.id)?.(body as never, from);
  }
}
