import { hash, timingSafeEqual } from 'node:crypto';
import { checkValue, invalid, type Rule } from '../node/option-rules.ts';
import { deriveHttpToken } from '../platform/tls-keys.ts';

export const tokenRule: Rule = {
  wanted: 'printable ASCII text without spaces',
  accepts: (value) => typeof value === 'string' && /^[!-~]+$/.test(value),
};

/** An empty variable counts as unset, as templates often leave one so. */
export function tokenInEnvironment(): string | undefined {
  const token = process.env.WEFTNET_HTTP_TOKEN?.trim() || undefined;
  checkValue(token, tokenRule, 'WEFTNET_HTTP_TOKEN');
  return token;
}

/** Equal in length, so that comparing them tells nothing of a token's. */
const digestOf = (token: string): Buffer => hash('sha256', token, 'buffer');

/** Gives the check for an `Authorization` header. While the secret rotates, there is a derived token for each. */
export function bearerCheck(chosen: string | undefined, derived: string[]): (header: string | undefined) => boolean {
  if (chosen && derived.includes(deriveHttpToken(chosen))) {
    throw invalid("The HTTP token must not be the mesh's secret, since it travels in the clear. Choose another.");
  }
  const digests = (chosen ? [chosen] : derived).map(digestOf);
  return (header) => {
    const shown = digestOf(/^Bearer +(.+)$/i.exec(header ?? '')?.[1] ?? '');
    return digests.some((digest) => timingSafeEqual(digest, shown));
  };
}
