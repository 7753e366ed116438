import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

test("a strict consumer gets a call's types from the handlers, and wrong ones are refused", () => {
  const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
  const { status, stdout } = spawnSync(path('../../node_modules/.bin/tsc'), ['-p', path('consumer')], {
    encoding: 'utf8',
  });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});
