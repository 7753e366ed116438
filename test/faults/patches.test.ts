import { expect, test } from 'vitest';
import { patched, patches } from './patches.ts';

test.each(Object.entries(patches))('the break "%s" still applies', (_, patch) => {
  expect(() => patched(patch)).not.toThrow();
});
