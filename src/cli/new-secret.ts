import { randomBytes } from 'node:crypto';

/** 256 random bits. Hexadecimal needs no quoting in a shell, a URL or YAML. */
export function newSecret(): string {
  return randomBytes(32).toString('hex');
}
