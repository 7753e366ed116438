import { readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { posix, sep } from 'node:path';
import { expect, test } from 'vitest';

/** From the bottom up. A folder may import from itself and from the rows before its own. */
const layers = [
  ['core'],
  ['rpc'],
  ['peers'],
  ['overlays/chord', 'overlays/skip-graph', 'overlays/tapestry', 'overlays/specialization'],
  ['shards'],
  ['records', 'ownership', 'files'],
  ['platform'],
  ['node'],
  ['index.ts', 'cli', 'http', 'keyv', 'testnet', 'sim'],
];
const mayTouchTheOutside = ['platform', 'http', 'cli'];
const outsidePackages = ['classic-level', 'pino'];
const outsideGlobals =
  /\b(?:Date\.now|new Date\(\)|performance\.\w+|Math\.random|AbortSignal\.timeout|(?<![.\w])(?:process|console|crypto)\.\w+|set(?:Timeout|Interval|Immediate)\b)/g;

const folderOf = (path) => layers.flat().find((folder) => path === folder || path.startsWith(`${folder}/`));
const rowOf = (folder) => layers.findIndex((row) => row.includes(folder));

function importAllowed(path, statement, specifier) {
  const folder = folderOf(path);
  if (specifier.endsWith('/package.json')) return true;
  if (specifier.startsWith('.')) {
    const target = folderOf(posix.join(posix.dirname(path), specifier));
    if (target === undefined) return false;
    if (rowOf(target) !== rowOf(folder)) return rowOf(target) < rowOf(folder);
    return target === folder || !folder.startsWith('overlays/');
  }
  if (mayTouchTheOutside.includes(folder) || ['node:events', 'node:stream', 'node:util', 'node:vm'].includes(specifier))
    return true;
  if (specifier === 'node:crypto') return /^import \{ hash \}/.test(statement);
  return !isBuiltin(specifier) && !outsidePackages.includes(specifier);
}

/** `path` is relative to src/. */
function violations(path, source) {
  const folder = folderOf(path);
  if (!folder) return [`${path} is in no layer`];
  const code = source.replace(/\/\*[\s\S]*?\*\/|(?<=^|\s)\/\/.*/g, '');
  const imports = code.matchAll(/\b(?:(?:import|export)\b[^;'(]*?\bfrom |import ?\(?\s*)'([^']+)'/g);
  const found = [...imports]
    .filter(([statement, specifier]) => !importAllowed(path, statement, specifier))
    .map(([, specifier]) => `${path} imports ${specifier}`);
  if (mayTouchTheOutside.includes(folder)) return found;
  const uses = (code.match(outsideGlobals) ?? []).filter(
    (use) => !(use === 'setImmediate' && /^sim\/world\//.test(path)),
  );
  return [...found, ...uses.map((use) => `${path} uses ${use}`)];
}

test('imports point down, and only the platform and the ways in touch the outside', () => {
  const root = new URL('../src/', import.meta.url);
  const paths = readdirSync(root, { recursive: true })
    .filter((path) => path.endsWith('.ts'))
    .map((path) => path.replaceAll(sep, '/'));
  expect(paths).toContain('core/ports.ts');
  expect(paths.flatMap((path) => violations(path, readFileSync(new URL(path, root), 'utf8')))).toEqual([]);
});

test.each([
  ['core/a.ts', "import type { Rpc } from '../rpc/rpc.ts';"],
  ['rpc/a.ts', "export {\n  a,\n} from '../shards/a.ts';"],
  ['records/a.ts', "const { a } = await import('../platform/clock.ts');"],
  ['overlays/chord/a.ts', "import { a } from '../tapestry/a.ts';"],
  ['node/a.ts', "import 'node:fs';"],
  ['node/a.ts', "import { ClassicLevel } from 'classic-level';"],
  ['shards/a.ts', "import { hash, randomBytes } from 'node:crypto';"],
  ['peers/a.ts', 'const now = Date.now();'],
  ['peers/a.ts', 'const now = performance.now();'],
  ['sim/world/a.ts', 'setTimeout(run, Math.PI);'],
  ['sim/a.ts', 'setImmediate(run);'],
  ['testnet/a.ts', 'const port = Math.random();'],
  ['node/a.ts', 'const { HOME } = process.env;'],
  ['misc/a.ts', ''],
])('the check catches a violation in %s: %s', (path, source) => {
  expect(violations(path, source)).toHaveLength(1);
});
