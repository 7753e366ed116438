import type { Socket } from 'node:net';

export interface Bytes {
  sent: number;
  received: number;
}

/** Totals what has crossed some sockets. It reads their own counters when asked, so sending costs nothing more. */
export class Traffic {
  private readonly open = new Set<Socket>();
  private closed: Bytes = { sent: 0, received: 0 };

  count(socket: Socket): void {
    this.open.add(socket);
    socket.once('close', () => {
      this.open.delete(socket);
      this.closed = plus(this.closed, socket);
    });
  }

  get total(): Bytes {
    return [...this.open].reduce(plus, this.closed);
  }
}

function plus({ sent, received }: Bytes, socket: Socket): Bytes {
  return { sent: sent + socket.bytesWritten, received: received + socket.bytesRead };
}
