import { hash } from 'node:crypto';

/** As long as a node's id. */
export const keyDigits = 32;

/** The prefix keeps a name from ever having a file's key. */
export function keyOfObject(name: string): string {
  return hash('sha256', `object ${name}`, 'hex').slice(0, keyDigits);
}

/** Levels count from the last digit, and from 0 where the source starts at 1. The base is 16 at most. */
export function digitAt(id: string, level: number): number {
  const code = id.charCodeAt(id.length - 1 - level);
  return ((code & 15) + 9 * (code >> 6)) & 15;
}

/** How many digits two ids share at their ends, which is the level at which each lists the other. */
export function sharedSuffix(a: string, b: string): number {
  let level = 0;
  while (level < a.length && digitAt(a, level) === digitAt(b, level)) level++;
  return level;
}
