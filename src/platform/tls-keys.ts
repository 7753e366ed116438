import { constants, hkdfSync } from 'node:crypto';
import type { SecureContextOptions } from 'node:tls';

export interface PresharedKey {
  /** Sent in the clear, so that a server with several secrets knows which one is meant. */
  readonly identity: string;
  readonly psk: Buffer;
}

function derive(secret: string, purpose: string, bytes: number): Buffer {
  return Buffer.from(hkdfSync('sha256', secret, 'weftnet', purpose, bytes));
}

export function deriveKey(secret: string): PresharedKey {
  return { identity: derive(secret, 'tls identity 1', 8).toString('hex'), psk: derive(secret, 'tls key 1', 32) };
}

/** It travels in the clear, and tells nothing of the secret or of the key. */
export function deriveHttpToken(secret: string): string {
  return derive(secret, 'http token 1', 32).toString('hex');
}

/** No certificate is shown or trusted, and no session is resumed, so the key is the only way in for either side. */
export const tlsSettings: SecureContextOptions = {
  minVersion: 'TLSv1.3',
  maxVersion: 'TLSv1.3',
  ciphers: 'TLS_AES_128_GCM_SHA256',
  ecdhCurve: 'X25519',
  secureOptions: constants.SSL_OP_NO_TICKET,
  ca: [],
};
