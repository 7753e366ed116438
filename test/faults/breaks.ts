// Breaks the protocol on purpose in a scratch build, and counts the fault runs that it takes to notice.
// Usage: npm run breaks [-- part of a break's name]
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build, type Plugin } from 'esbuild';
import { type Patch, patched, patches } from './patches.ts';

const root = fileURLToPath(new URL('../..', import.meta.url));
const mostSeeds = 300;

async function hunt(patch: Patch): Promise<string | undefined> {
  const { path, contents } = patched(patch);
  const plugin: Plugin = {
    name: 'break',
    setup: ({ onLoad }) =>
      onLoad({ filter: /\.ts$/ }, (file) => (file.path === path ? { contents, loader: 'ts' } : null)),
  };
  const folder = mkdtempSync(join(tmpdir(), 'weftnet-break-'));
  try {
    symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'));
    const outfile = join(folder, 'run.mjs');
    const entryPoints = [join(root, 'src/sim/faults/run.ts')];
    const forNode = { bundle: true, platform: 'node', target: 'node20', format: 'esm', packages: 'external' } as const;
    await build({ ...forNode, entryPoints, outfile, plugins: [plugin], logLevel: 'error' });
    const { runFaults } = await import(pathToFileURL(outfile).href);
    for (let seed = 1; seed <= mostSeeds; seed++) {
      const { violations } = await runFaults(seed);
      const kinds = new Set(violations.map((violation: string) => violation.split(':')[0]));
      if (kinds.size > 0) return `caught by seed ${seed}: ${[...kinds].join(', ')}`;
    }
    return undefined;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const wanted = Object.entries(patches).filter(([name]) => name.includes(process.argv[2] ?? ''));
if (wanted.length === 0) throw new Error(`No break has "${process.argv[2]}" in its name.`);
for (const [, patch] of wanted) patched(patch);
for (const [name, patch] of wanted) {
  const caught = await hunt(patch);
  console.log(`${name}: ${caught ?? `NOT CAUGHT in ${mostSeeds} seeds`}`);
  if (!caught) process.exitCode = 1;
}
