import { execFileSync } from 'node:child_process';
import { statfsSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import which from 'which';
import { chartOf } from './chart.js';
import { measure, warmUps } from './measure.js';
import { readOptions } from './options.js';
import { render } from './report.js';
import { inFlight } from './rows.js';
import { valueBytes } from './workloads.js';

const tmpfsMagic = 0x01021994;

const options = readOptions();
const notes = new Set();
const guarantees = {};
const programs = {};
const rows = [];

function note(text) {
  if (!notes.has(text)) console.error(text);
  notes.add(text);
}

function isInstalled({ program }) {
  if (!program) return true;
  if (!which.sync(program, { nothrow: true })) {
    note(`Skipped ${program}: it is not on PATH. conda-forge has a package of that name.`);
    return false;
  }
  programs[program] ??= execFileSync(program, ['--version'], { encoding: 'utf8' }).match(/\d+(\.\d+)+/)?.[0];
  return true;
}

if (statfsSync(tmpdir()).type === tmpfsMagic) {
  note(`${tmpdir()} is in memory, where an fsync costs nothing. Set TMPDIR to a folder on a disk.`);
}
if (options.cpuProf) note('Profiling slows Weftnet down. The profiles are in bench/profiles/.');

for (const { row, systems } of options.plan) {
  const { needs } = row.workload;
  if (needs && !options[needs]) {
    note(`Skipped the row ${row.name}: it needs --${needs}.`);
    continue;
  }
  const installed = systems.filter(isInstalled);
  if (installed.length === 0) continue;
  console.error(`Measuring ${row.name}: ${installed.map(({ name }) => name).join(', ')}`);
  rows.push(await measure(row, installed, options));
  for (const system of installed) guarantees[system.name] = system.guarantees;
}

const report = {
  machine: { cpu: cpus()[0]?.model, cores: availableParallelism(), node: process.versions.node, programs },
  settings: { rounds: options.rounds, seconds: options.seconds, warmUps, inFlight, valueBytes },
  rows,
  guarantees,
  notes: [...notes],
};
console.log(options.json ? JSON.stringify(report) : render(report));
if (options.chart) writeFileSync(options.chart, chartOf(report));
if (rows.some(({ results }) => results.some(({ error }) => error))) process.exitCode = 1;
