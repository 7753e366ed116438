import { hash } from 'node:crypto';
import type { Random } from './ports.ts';

/** A member of the mesh. The id is for life; the address may change at a restart. */
export interface Peer {
  readonly id: string;
  /** `host:port`; empty for a client, which opens no port. */
  readonly address: string;
}

/** A ring position is the first 13 hexadecimal digits of an id or a hash: 52 bits, exact in a number. */
export const positionDigits = 13;
export const ringBits = 52;
export const ringSize = 2 ** ringBits;

export function newId(random: Random): string {
  return random.hex(32);
}

/** A number that no other caller is likely to draw. It is also a position on the ring. */
export function newToken(random: Random): number {
  return positionOf(random.hex(positionDigits));
}

/** The position of a node's id, or of anything else that starts with position digits. Never off the ring. */
export function positionOf(digits: string): number {
  return Math.abs(Number.parseInt(digits.slice(0, positionDigits), 16)) || 0;
}

export function digitsOf(position: number): string {
  return position.toString(16).padStart(positionDigits, '0');
}

/** The digits of the position where a key lies on the ring. */
export function hashKey(key: string): string {
  return hash('sha256', key, 'hex').slice(0, positionDigits);
}

/** FNV-1a in 30 bits, for tables in memory and for checksums. Stored checksums depend on it. */
export function quickHash(text: string): number {
  let hash = 0x811c9dc5 | 0;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash ^ (hash >>> 15)) & 0x3fffffff;
}

/** The clockwise distance, in [0, ringSize). */
export function distance(from: number, to: number): number {
  return to >= from ? to - from : to - from + ringSize;
}

/** Whether a position lies on the arc (after, upTo]. Equal ends make the whole ring. */
export function onArc(position: number, after: number, upTo: number): boolean {
  return after < upTo ? position > after && position <= upTo : position > after || position <= upTo;
}
