// Each part gets a way to start meshes, and one to report a line of its table.

import { execFileSync } from 'node:child_process';
import { median } from '../statistics.js';
import { command } from '../systems/weftnet.js';

const KiB = 1024;
const MiB = 1024 * KiB;
const sizes = { '10 B': 10, '1 KiB': KiB, '64 KiB': 64 * KiB, '4 MiB': 4 * MiB };

/** The first figures of a process are those of code that is not compiled yet. */
const warmUp = (mesh, via) => mesh.call('records', { via, seconds: 4 });

export async function interfaces(withMesh, report) {
  for (const vias of [['client', 'keyv', 'http'], ['node']]) {
    await withMesh({ embedded: vias[0] === 'node' }, async (mesh) => {
      for (const via of vias) {
        await warmUp(mesh, via);
        for (const [Value, size] of Object.entries(sizes)) {
          // Keyv wraps a value in JSON, which must fit too.
          const valueBytes = via === 'keyv' ? Math.min(size, 4 * MiB - 64) : size;
          const settings = {
            via,
            valueBytes,
            keys: Math.min(50_000, (64 * MiB) / size),
            inFlight: size > MiB ? 4 : 64,
          };
          report({ Through: via, Value, ...(await mesh.call('records', settings)) });
        }
      }
    });
  }
}

export function flights(withMesh, report) {
  return withMesh({}, async (mesh) => {
    await warmUp(mesh);
    for (const inFlight of [1, 4, 16, 64, 256, 1024])
      report({ 'In flight': String(inFlight), ...(await mesh.call('records', { inFlight })) });
  });
}

export async function keys(withMesh, report) {
  for (const count of [1000, 100_000, 1_000_000, 5_000_000]) {
    await withMesh({}, async (mesh) => {
      await warmUp(mesh);
      // Long enough to hold several compactions.
      const settings = { name: 'many', keys: count, seconds: count > 100_000 ? 15 : 5, withLoad: true };
      const figures = { ...(await mesh.call('records', settings)), 'Peak MB': mesh.peakMB };
      report({ Keys: count, ...figures, ...(await mesh.call('scanAndClear', settings)), 'Peak MB then': mesh.peakMB });
    });
  }
}

export async function processes(withMesh, report) {
  for (const nodes of [1, 3, 5, 10, 20]) {
    await withMesh({ nodes }, async (mesh) => {
      await warmUp(mesh);
      report({ Processes: nodes, ...(await mesh.call('records', { seconds: 3 })) });
    });
  }
}

export function files(withMesh, report) {
  return withMesh({}, async (mesh) => {
    const folder = mesh.site.folder('files');
    for (const via of ['client', 'http'])
      for (const [File, bytes] of Object.entries({ '1 KiB': KiB, '1 MiB': MiB, '256 MiB': 256 * MiB }))
        report({ Through: via, File, ...(await mesh.call('files', { via, bytes, folder })) });
  });
}

export function commands(withMesh, report) {
  return withMesh({}, async (mesh) => {
    const options = { env: { ...mesh.env, WEFTNET_SEEDS: mesh.seeds.join() }, encoding: 'utf8' };
    const lines = [
      ['-e', '0'],
      [command, 'put', 'bench', 'key', 'value'],
      [command, 'get', 'bench', 'key'],
    ];
    const durationsMs = lines.map(() => []);
    for (let run = 0; run < 31; run++) {
      lines.forEach((line, n) => {
        const start = performance.now();
        const output = execFileSync(process.execPath, line, options);
        durationsMs[n].push(performance.now() - start);
        if (line[1] === 'get' && !output.includes('value')) throw new Error(`Wrong answer: ${output}`);
      });
    }
    const [bareMs] = durationsMs.map(median);
    lines.forEach((line, n) => {
      const ms = median(durationsMs[n]);
      report({ Command: n === 0 ? 'node -e 0' : `weftnet ${line[1]}`, ms, 'Times node -e 0': ms / bareMs });
    });
  });
}
