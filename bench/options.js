import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { rows } from './rows.js';
import { systems } from './systems.js';

const usage = `Usage: npm run bench -- [options]

  --only <names>   Rows and systems, with commas. "valkey" names every valkey-* system.
  --trace <file>   Keys to replay, one a line. The trace row is skipped without it.
  --rounds <n>     Measured rounds for each system, after three to warm up. Default 3.
  --seconds <n>    The length of a round. Default 2.
  --keys <n>       Store at most this many records before a read row, for a quick look.
  --chart <file>   Also draw the ratios, as SVG.
  --json           Print one JSON value. Use npm run --silent.
  --cpu-prof       Write a profile of each Weftnet process to bench/profiles/.

Rows:    ${rows.map(({ name }) => name).join(', ')}
Systems: ${[...systems.keys()].join(', ')}`;

const flags = {
  only: { type: 'string', multiple: true, default: [] },
  trace: { type: 'string' },
  rounds: { type: 'string', default: '3' },
  seconds: { type: 'string', default: '2' },
  keys: { type: 'string' },
  chart: { type: 'string' },
  json: { type: 'boolean' },
  'cpu-prof': { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
};

/** Ends the process on `--help` or on bad usage. */
export function readOptions() {
  try {
    const { values } = parseArgs({ options: flags });
    if (!values.help) return interpret(values);
    console.log(usage);
    process.exit(0);
  } catch (error) {
    console.error(`${error.message}\n\n${usage}`);
    process.exit(2);
  }
}

function interpret(values) {
  const positive = (flag, kind, isKind) => {
    const number = Number(values[flag]);
    if (number > 0 && isKind(number)) return number;
    throw new Error(`--${flag} must be a ${kind} above 0, not "${values[flag]}".`);
  };
  // npm runs a script in the package's folder, and INIT_CWD is where the user stood.
  const trace = values.trace && resolve(process.env.INIT_CWD ?? '', values.trace);
  if (trace && !existsSync(trace)) throw new Error(`There is no trace file ${trace}.`);
  return {
    plan: select(values.only.flatMap((list) => list.split(','))),
    trace,
    rounds: positive('rounds', 'whole number', Number.isInteger),
    seconds: positive('seconds', 'number', Number.isFinite),
    maxKeys: values.keys === undefined ? Number.POSITIVE_INFINITY : positive('keys', 'whole number', Number.isInteger),
    chart: values.chart && resolve(process.env.INIT_CWD ?? '', values.chart),
    json: values.json,
    cpuProf: values['cpu-prof'],
  };
}

/** The rows to run, each with its systems. */
function select(words) {
  const rowWords = words.filter((word) => rows.some(({ name }) => name === word));
  const systemWords = words.filter((word) => !rowWords.includes(word));
  const isNamed = (name, word) => name === word || name.split('-')[0] === word;
  const unknown = systemWords.find((word) => ![...systems.keys()].some((name) => isNamed(name, word)));
  if (unknown !== undefined) throw new Error(`There is no row or system "${unknown}".`);
  const isWanted = (name) => systemWords.length === 0 || systemWords.some((word) => isNamed(name, word));
  const plan = rows
    .filter(({ name }) => rowWords.length === 0 || rowWords.includes(name))
    .map((row) => ({ row, names: [row.subject, ...Object.keys(row.peers)].filter(isWanted) }))
    .filter(({ names }) => names.length > 0);
  if (plan.length === 0) throw new Error('None of those rows measures any of those systems.');
  return plan.map(({ row, names }) => ({ row, systems: names.map((name) => systems.get(name)) }));
}
