import { unanswered } from '../../core/errors.ts';
import type { FileSystem } from '../../core/file-system.ts';
import type { Clock } from '../../core/ports.ts';
import type { Specialty } from '../../overlays/specialization/profile.ts';
import { checkFileId, maxFileBytes } from '../manifest.ts';
import { evictionOrder } from '../policy.ts';
import type { Transfer } from '../transfer/transfer.ts';
import { Turns } from '../turns.ts';
import { Copy, type CopyHome, kinds, parseName } from './copy.ts';

/** Space that an upload has been promised. */
export interface Reservation {
  size: number;
  missingBytes: number;
}

export interface CopyEvents {
  added(copy: Copy): void;
  deleted(copy: Copy): void;
  damaged(copy: Copy): void;
}

export const uploadSuffix = '.upload';

/** The copies in a node's folder, within its quota. */
export class Copies implements CopyHome {
  readonly reservations = new Set<Reservation>();
  private readonly byId = new Map<string, Copy>();
  private readonly accounting = new Turns();

  constructor(
    private readonly clock: Clock,
    readonly fileSystem: FileSystem,
    readonly folder: string,
    private readonly quotaBytes: number | undefined,
    private readonly specialty: () => Specialty,
    private readonly events: CopyEvents,
  ) {}

  async load(): Promise<void> {
    const names = await this.fileSystem.list(this.folder);
    // A rename that failed half way can leave a file with two names, of which the pinned one counts.
    const listed = names.map((name) => ({ name, found: parseName(name) }));
    const rank = ({ found }: (typeof listed)[number]): number => kinds.indexOf(found?.kind ?? 'partial');
    for (const { name, found } of listed.sort((a, b) => rank(b) - rank(a))) {
      if (found && found.size > maxFileBytes) continue;
      if (found && !this.byId.has(found.id)) {
        this.add(new Copy(this, found.id, found.size, found.kind, true));
      } else if (found || name.endsWith(uploadSuffix)) {
        await this.fileSystem.remove(`${this.folder}/${name}`);
      }
    }
    // The quota may be lower than it was.
    if (this.byId.size > 0) await this.accounting.take(() => this.makeRoom(0, false));
  }

  get(id: string): Copy | undefined {
    return this.byId.get(id);
  }

  all(): Copy[] {
    return [...this.byId.values()];
  }

  damaged(copy: Copy): void {
    if (!copy.isDeleted) this.events.damaged(copy);
  }

  /** The file's copy, new if need be, and safe from eviction until the transfer ends. Nothing if there is no room. */
  borrow({ id, size }: { id: string; size: number }, transfer: Transfer, isToPin = false): Promise<Copy | undefined> {
    return this.accounting.take(async () => {
      if (!this.byId.has(id) && !(await this.makeRoom(size, isToPin))) return undefined;
      const copy = this.byId.get(id) ?? this.create(id, size);
      copy.users++;
      transfer.hold(() => {
        copy.users--;
        copy.usedAt = this.clock.now();
      });
      return copy;
    });
  }

  /** Resolves to whether the reservation now has this size, or more. */
  reserve(reservation: Reservation, size: number): Promise<boolean> {
    return this.accounting.take(async () => {
      const moreBytes = Math.max(0, size - reservation.size);
      if (moreBytes > 0 && !(await this.makeRoom(moreBytes, true))) return false;
      reservation.size += moreBytes;
      reservation.missingBytes += moreBytes;
      return true;
    });
  }

  /** The file's copy, in the space that was reserved for it. The caller gives it back by lowering `users`. */
  redeem(reservation: Reservation, id: string, size: number): Promise<Copy> {
    return this.accounting.take(async () => {
      this.reservations.delete(reservation);
      const copy = this.byId.get(id) ?? this.create(id, size);
      copy.users++;
      return copy;
    });
  }

  /** In turn, so that a new copy of the file is not made under a name that is about to be removed. */
  delete(copy: Copy): Promise<void> {
    return this.accounting.take(() => this.drop(copy));
  }

  private create(id: string, size: number): Copy {
    // The id becomes a path.
    checkFileId(id);
    return this.add(new Copy(this, id, size, 'partial', false));
  }

  private add(copy: Copy): Copy {
    this.byId.set(copy.id, copy);
    this.events.added(copy);
    return copy;
  }

  private async drop(copy: Copy): Promise<void> {
    if (this.byId.get(copy.id) !== copy) return;
    this.byId.delete(copy.id);
    this.events.deleted(copy);
    await copy.delete().catch(unanswered);
  }

  /** Evicts cached copies, but only if that makes enough room. Without a quota, caching stops at half of the room. */
  private async makeRoom(bytes: number, isToPin: boolean): Promise<boolean> {
    const diskFreeBytes = (await this.fileSystem.freeBytes(this.folder).catch(unanswered)) ?? 0;
    const claims = [...this.byId.values(), ...this.reservations];
    const usedBytes = sum(claims, ({ size }) => size);
    const roomBytes = usedBytes + diskFreeBytes - sum(claims, ({ missingBytes }) => missingBytes);
    const limitBytes = Math.min(roomBytes, this.quotaBytes ?? (isToPin ? roomBytes : roomBytes / 2));
    const isEvictable = ({ kind, users }: Copy): boolean => kind !== 'pinned' && users === 0;
    let excessBytes = usedBytes + bytes - limitBytes;
    const victims = excessBytes > 0 ? evictionOrder(this.all().filter(isEvictable), this.specialty()) : [];
    if (bytes > 0 && excessBytes > sum(victims, ({ size }) => size)) return false;
    for (const victim of victims) {
      if (excessBytes <= 0) break;
      excessBytes -= victim.size;
      await this.drop(victim);
    }
    return true;
  }
}

function sum<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}
