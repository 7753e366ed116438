// Times Weftnet alone, through each interface and at sizes that the peers' rows do not cover. Linux only.
// Usage: node bench/sweep/main.js [part ...]

import { markdownTable } from 'markdown-table';
import { Site } from '../site.js';
import { guest } from './guest.js';
import { Mesh } from './mesh.js';
import * as parts from './parts.js';

const all = { ...parts, guest };
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(all);
const unknown = wanted.find((name) => !Object.hasOwn(all, name));
if (unknown) {
  console.error(`There is no part "${unknown}". Choose among ${Object.keys(all).join(', ')}.`);
  process.exit(2);
}

const format = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 }).format;
const cellsOf = (line) => Object.values(line).map((cell) => (typeof cell === 'number' ? format(cell) : cell));

async function withMesh(settings, use) {
  const site = new Site({ name: 'weftnet' });
  try {
    return await use(await Mesh.start(site, settings));
  } finally {
    await site.stop();
  }
}

for (const name of wanted) {
  const lines = [];
  await all[name](withMesh, (line) => {
    lines.push(line);
    console.error(cellsOf(line).join('  '));
  });
  console.log(`${markdownTable([Object.keys(lines[0]), ...lines.map(cellsOf)], { alignDelimiters: false })}\n`);
}
