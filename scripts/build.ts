// Makes dist/. The code is bundled, since Node takes about a millisecond to load each module.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type BuildOptions, build, type Metafile } from 'esbuild';
import { briefCommands } from '../src/cli/brief-commands.ts';

const forNode = { bundle: true, platform: 'node', target: 'node20.15', logLevel: 'warning' } satisfies BuildOptions;

/** The entry points share their chunks, so that each class exists once. */
async function library(): Promise<void> {
  const entryPoints = {
    ...Object.fromEntries(['index', 'testnet/index', 'http/index', 'keyv/index'].map((at) => [at, `src/${at}.ts`])),
    'chunks/program': 'src/cli/program.ts',
    'chunks/node-process': 'src/cli/demo/node-process.ts',
  };
  const chunks = { sourcemap: true, sourcesContent: false, splitting: true, chunkNames: 'chunks/[name]-[hash]' };
  await build({ ...forNode, ...chunks, entryPoints, format: 'esm', packages: 'external', outdir: 'dist' });
}

async function launcher(): Promise<void> {
  await build({
    ...forNode,
    // The benchmark needs the second.
    entryPoints: ['src/cli/main.ts', 'src/cli/free-addresses.ts'],
    outdir: 'dist/cli',
    plugins: [
      {
        name: 'program',
        setup: ({ onResolve }) =>
          onResolve({ filter: /\/program\.ts$/ }, () => ({ path: '../chunks/program.js', external: true })),
      },
    ],
  });
  writeFileSync('dist/cli/package.json', '{ "type": "commonjs" }\n');
}

function licencesOf({ inputs }: Metafile): string {
  const folders = Object.keys(inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const notices = [...new Set(folders)].map((folder) => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    return `${folder.replace(/.*node_modules\//, '')}\n\n${readFileSync(`${folder}/${file}`, 'utf8')}`;
  });
  return notices.join('\n\n');
}

/** The program with only its brief commands, as one function for `loadCached`. */
async function brief(): Promise<void> {
  const others = readdirSync('src/cli/commands').filter((file) => !briefCommands.includes(file.replace('.ts', '')));
  const { outputFiles, metafile } = await build({
    ...forNode,
    entryPoints: ['src/cli/program.ts'],
    external: ['cli-progress', ...others.map((file) => `./src/cli/commands/${file}`)],
    supported: { 'dynamic-import': false },
    metafile: true,
    write: false,
  });
  const code = `(function (require, module) { 'use strict';\n${outputFiles[0]?.text}return module.exports;\n})`;
  writeFileSync('dist/cli/brief.js', `${code}\n// ${hash('sha256', code).slice(0, 16)}`);
  writeFileSync('dist/cli/brief.licences.txt', licencesOf(metafile));
}

async function statusPage(): Promise<void> {
  await build({
    entryPoints: ['index.html', 'main.tsx', 'style.css', 'icon.svg'].map((file) => `src/http/page/${file}`),
    bundle: true,
    minify: true,
    loader: { '.html': 'copy', '.svg': 'copy' },
    outdir: 'dist/http/page',
    logLevel: 'warning',
  });
}

rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '--emitDeclarationOnly'], { stdio: 'inherit' });
await Promise.all([library(), launcher(), brief(), statusPage()]);
