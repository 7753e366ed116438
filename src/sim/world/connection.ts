import type { Connection, ConnectionSink } from '../../core/ports.ts';
import type { Life } from './life.ts';
import type { Network, Station } from './network.ts';

/** What the connections of one process share. */
export interface Endpoint {
  readonly network: Network;
  readonly station: Station;
  readonly life: Life;
  readonly connections: Set<SimConnection>;
}

/** Undelivered bytes, above which `write` returns false. */
const highWaterBytes = 256 * 1024;
const endOfStream = null;
type Segment = Buffer | typeof endOfStream;

/** One end of a connection. It has few fields and no closures of its own, since there may be a million. */
export class SimConnection implements Connection {
  private peer: SimConnection = this;
  private sink: ConnectionSink | undefined;
  /** What has arrived and cannot be delivered yet. */
  private inbox: Segment[] | undefined;
  private lastArrivalAt = 0;
  private undeliveredBytes = 0;
  private owesDrain = false;
  private open = true;
  /** Bytes from this end that have not been delivered never will be. */
  private severed = false;

  private constructor(private readonly endpoint: Endpoint) {
    endpoint.connections.add(this);
  }

  static pair(client: Endpoint, server: Endpoint): [SimConnection, SimConnection] {
    const near = new SimConnection(client);
    const far = new SimConnection(server);
    near.peer = far;
    far.peer = near;
    return [near, far];
  }

  get localHost(): string {
    return this.endpoint.station.host;
  }

  get remoteHost(): string {
    return this.peer.localHost;
  }

  attach(sink: ConnectionSink): void {
    if (!this.open) return;
    this.sink = sink;
    if (this.inbox) this.endpoint.life.soon(() => this.deliverInbox());
  }

  write(bytes: Uint8Array): boolean {
    const { network, station, life } = this.endpoint;
    if (!this.open || !life.alive || bytes.length === 0) return true;
    station.sent.writes++;
    station.sent.bytes += bytes.length;
    const buffer = Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const cut = network.random.chance(network.cutChance) ? network.random.below(buffer.length) : 0;
    if (cut > 0) this.send(buffer.subarray(0, cut));
    this.send(cut > 0 ? buffer.subarray(cut) : buffer);
    this.undeliveredBytes += bytes.length;
    this.owesDrain ||= this.undeliveredBytes > highWaterBytes;
    return !this.owesDrain;
  }

  close(): void {
    if (this.endpoint.life.alive) this.hangUp();
  }

  /** Closes this end, also on behalf of a dead process. */
  hangUp(): void {
    if (!this.open) return;
    this.release();
    this.send(endOfStream);
  }

  sever(): void {
    this.severed = true;
  }

  /** Loses what is under way in both directions, and tells both ends. */
  reset(): void {
    for (const end of [this, this.peer]) {
      end.sever();
      end.send(endOfStream);
    }
  }

  private release(): void {
    this.open = false;
    this.sink = undefined;
    this.inbox = undefined;
    this.endpoint.connections.delete(this);
  }

  private send(segment: Segment): void {
    const { network } = this.endpoint;
    const arrivalAt = network.scheduler.now + network.delayMs(this.localHost, this.remoteHost);
    this.lastArrivalAt = Math.max(this.lastArrivalAt, arrivalAt);
    network.scheduler.at(this.lastArrivalAt, () => this.peer.arrive(segment));
  }

  private arrive(segment: Segment): void {
    if (!this.open || !this.endpoint.life.alive) return;
    if (this.inbox) this.inbox.push(segment);
    else if (this.readyElseRetry()) this.deliver(segment);
    else this.inbox = [segment];
  }

  private readyElseRetry(): boolean {
    const { network, life } = this.endpoint;
    if (!this.sink || !life.alive) return false;
    if (network.isBlocked(this.remoteHost, this.localHost)) {
      network.whenHealed(this.remoteHost, this.localHost, () => this.deliverInbox());
    } else if (life.paused) {
      life.enter(() => this.deliverInbox());
    } else return true;
    return false;
  }

  /** What has piled up comes as one piece, as it would from a socket. */
  private deliverInbox(): void {
    const { inbox } = this;
    if (!inbox || !this.readyElseRetry()) return;
    const pieces = inbox.filter((segment) => segment !== endOfStream);
    this.inbox = undefined;
    if (pieces.length < inbox.length) this.endpoint.network.scheduler.after(0, () => this.arrive(endOfStream));
    if (pieces.length > 0) this.deliver(Buffer.concat(pieces));
  }

  private deliver(segment: Segment): void {
    const { sink, peer } = this;
    if (segment === endOfStream) {
      this.release();
      sink?.closed();
    } else if (!peer.severed) {
      peer.acknowledge(segment.length);
      sink?.data(segment);
    }
  }

  private acknowledge(bytes: number): void {
    this.undeliveredBytes -= bytes;
    if (!this.owesDrain || this.undeliveredBytes > 0) return;
    this.owesDrain = false;
    const { network, life } = this.endpoint;
    life.io(network.delayMs(this.remoteHost, this.localHost), () => this.sink?.drain());
  }
}
