// Runs every TypeScript sample in the README and the docs, as a user's program would import the package.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { transform } from 'esbuild';
import { expect, test } from 'vitest';
import { scratchFolder, secret } from '../ports/sides.ts';

const root = fileURLToPath(new URL('../..', import.meta.url));
const pages = [
  'README.md',
  ...readdirSync(join(root, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];
const read = (page) => readFileSync(join(root, page), 'utf8');
const samplesIn = (page) => [...read(page).matchAll(/^```[jt]s\n(.*?)^```$/gms)].map(([, code]) => code);

const makesNode = (code) => code.includes('createNode(');

/** The samples of a page that make no node share one process, and one node. */
const programs = pages.flatMap((page) => {
  const samples = samplesIn(page);
  const groups = [...samples.filter(makesNode).map((code) => [code]), samples.filter((code) => !makesNode(code))];
  return groups.filter((codes) => codes.length > 0).map((codes, index) => ({ page, number: index + 1, codes }));
});

/** A sample that makes no node of its own may take a running `node` and a `client` for granted, and nothing else. */
const surroundings = `
  const { connect, createNode } = await import('weftnet');
  globalThis.node = await createNode({ dataDir: null });
  process.env.WEFTNET_SEEDS = node.address;
  globalThis.client = await connect();`;

test.each(programs)('program $number of $page runs', async ({ codes }) => {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules', 'weftnet'));
  symlinkSync(join(root, 'node_modules', 'keyv'), join(cwd, 'node_modules', 'keyv'));
  for (const [index, code] of codes.entries())
    writeFileSync(join(cwd, `sample-${index}.mjs`), (await transform(code, { loader: 'ts' })).code);
  const program = `${codes.some(makesNode) ? '' : surroundings}
    ${codes.map((_, index) => `await import('./sample-${index}.mjs');`).join('')}
    console.log('The sample ran.');
    process.exit(0);`;
  const env = { WEFTNET_SECRET: secret, WEFTNET_LISTEN: '127.0.0.1:0' };
  const run = promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], {
    cwd,
    env,
    timeout: 100_000,
  });
  expect((await run).stdout).toMatch(/The sample ran\.\n$/);
});

test.each(pages)('every link in %s leads to a file', (page) => {
  const targets = [...read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => target);
  expect(targets.filter((target) => !existsSync(join(root, dirname(page), target)))).toEqual([]);
});
