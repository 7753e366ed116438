// Runs every TypeScript sample in the README and the docs, as a user's program would import the package.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { scratchFolder, secret } from '../ports/sides.ts';

const root = fileURLToPath(new URL('../..', import.meta.url));
const pages = ['README.md', ...readdirSync(join(root, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []))];
const read = (page) => readFileSync(join(root, page), 'utf8');
const samplesIn = (page) => [...read(page).matchAll(/^```[jt]s\n(.*?)^```$/gms)].map(([, code]) => code);

/** A sample may take a running `node` for granted, and nothing else. */
function programOf(samples) {
  const isImport = (line) => line.startsWith('import ');
  const lines = samples.map((code) => code.split('\n'));
  return [
    "import { createNode as start } from 'weftnet';",
    ...new Set(lines.flat().filter(isImport)),
    'const node = await start({ dataDir: null });',
    ...lines.map((code) => `{\n${code.filter((line) => !isImport(line)).join('\n')}}`),
    "console.log('All samples ran.');",
    'process.exit(0);',
  ].join('\n');
}

test.each(pages.filter((page) => samplesIn(page).length > 0))('the samples in %s run', async (page) => {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules', 'weftnet'));
  symlinkSync(join(root, 'node_modules', 'keyv'), join(cwd, 'node_modules', 'keyv'));
  writeFileSync(join(cwd, 'samples.mts'), programOf(samplesIn(page)));
  const env = { PATH: process.env.PATH, WEFTNET_SECRET: secret, WEFTNET_LISTEN: '127.0.0.1:0' };
  const loader = join(root, 'node_modules', 'tsx', 'dist', 'loader.mjs');
  const run = promisify(execFile)(process.execPath, ['--import', loader, 'samples.mts'], { cwd, env, timeout: 100_000 });
  expect((await run).stdout).toMatch(/All samples ran\.\n$/);
});

test.each(pages)('every link in %s leads to a file', (page) => {
  const targets = [...read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => target);
  expect(targets.filter((target) => !existsSync(join(root, dirname(page), target)))).toEqual([]);
});
