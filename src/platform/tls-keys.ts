import { constants, hkdfSync } from 'node:crypto';
import type { SecureContextOptions } from 'node:tls';

export interface PresharedKey {
  /** Sent in the clear, so that a server with several secrets knows which one is meant. */
  readonly identity: string;
  readonly psk: Buffer;
}

export function deriveKey(secret: string): PresharedKey {
  const derive = (purpose: string, bytes: number): Buffer =>
    Buffer.from(hkdfSync('sha256', secret, 'weftnet', purpose, bytes));
  return { identity: derive('tls identity 1', 8).toString('hex'), psk: derive('tls key 1', 32) };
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
