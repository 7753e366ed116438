import { accessSync, constants, readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Command, Option } from 'commander';
import { messageOf } from '../../core/errors.ts';
import { count, type Experiment, type Findings, type Parameter, type Row } from '../../sim/experiments/experiment.ts';
import { experiments } from '../../sim/experiments/registry.ts';
import { badInput, exitCodes, unreadable } from '../exit.ts';
import { type JsonFlag, newCommand } from '../flags.ts';
import { note, printResult, secondsSince, table } from '../output.ts';
import { withProgress } from '../progress.ts';

type SimFlags = JsonFlag & { report?: string } & Record<string, string>;

const seed = count('the same seed gives the same output', 1, 0);

function flagOf(name: string): string {
  return `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
}

function readText(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw unreadable(path, error);
  }
}

function read(name: string, parameter: Parameter<unknown>, given: string): unknown {
  const text = parameter.takes === 'file' && given !== parameter.default ? readText(given) : given;
  try {
    return parameter.parse(text);
  } catch (error) {
    throw badInput(`${flagOf(name)} ${given}: ${messageOf(error)}`);
  }
}

/** Before the run, which may take minutes. */
function checkReportPath(path: string): void {
  if (!/\.(html|svg)$/.test(path)) throw badInput(`Name the report with .html or .svg at the end, not ${path}.`);
  try {
    accessSync(dirname(path), constants.W_OK);
  } catch (error) {
    throw badInput(`Cannot write ${path}: ${messageOf(error)}.`);
  }
}

async function writeReport(path: string, name: string, summary: string, findings: Findings): Promise<void> {
  const report = path.endsWith('.svg')
    ? (await import('../../sim/report/plot.ts')).plotCharts(findings.charts)
    : (await import('../../sim/report/page.ts')).reportPage(name, summary, findings);
  await writeFile(path, report);
}

function asText({ fields }: Findings): string {
  const entries = Object.entries(fields);
  const width = Math.max(...entries.map(([name]) => name.length));
  const tableOf = (rows: Row[]): string =>
    table(rows, Object.fromEntries(Object.keys(rows[0] ?? {}).map((name) => [name, (row: Row) => row[name] ?? ''])));
  return entries
    .map(([name, value]) => (Array.isArray(value) ? `\n${name}\n${tableOf(value)}` : `${name.padEnd(width)}  ${value}`))
    .join('\n');
}

function subcommand(name: string, experiment: Experiment): Command {
  const parameters = Object.entries({ seed, ...experiment.parameters });
  const required = parameters.filter(([, parameter]) => parameter.default === undefined);
  const example = [`weftnet sim ${name}`, ...required.map(([key, { takes }]) => `${flagOf(key)} <${takes}>`)].join(' ');
  const sub = newCommand(name, experiment.summary, [example, `${example} --seed 7 --report ${name}.html`])
    .option('--report <file>', "plot the results beside the paper's: a page (.html), or the plots alone (.svg)")
    .exitOverride()
    .showHelpAfterError(`Run "weftnet sim ${name} --help" for its flags.`);
  for (const [key, parameter] of parameters) {
    const option = new Option(`${flagOf(key)} <${parameter.takes}>`, parameter.description);
    sub.addOption(option.default(parameter.default, parameter.default).makeOptionMandatory());
  }
  return sub.action(async (flags: SimFlags): Promise<void> => {
    const given = parameters.map(([key, parameter]) => [key, read(key, parameter, flags[key] as string)]);
    const settings = Object.fromEntries(given);
    if (flags.report !== undefined) checkReportPath(flags.report);
    const startMs = performance.now();
    const found = await withProgress(name, (onProgress) => experiment.run(settings, onProgress));
    const findings = { ...found, fields: { experiment: name, seed: settings.seed, ...found.fields } };
    await printResult(flags, findings.fields, asText(findings));
    if (flags.report !== undefined) await writeReport(flags.report, name, experiment.summary, findings);
    for (const [path, text] of Object.entries(found.files ?? {})) await writeFile(path, text);
    // On standard error, so that the output depends on the seed alone.
    const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
    const cpu = ((userCPUTime + systemCPUTime) / 1e6).toFixed(1);
    note(`Took ${secondsSince(startMs)}, ${cpu} s of CPU and ${Math.round(maxRSS / 1024)} MB.`);
    if (found.failure === undefined) return;
    note(found.failure);
    process.exitCode = exitCodes.failed;
  });
}

export const command: Command = new Command('sim')
  .description('Run an experiment on the shipped code in a simulated network')
  .configureHelp({ subcommandTerm: (sub) => sub.name() })
  .addHelpText('after', '\nExamples:\n  weftnet sim chord-paths --nodes 10000\n  weftnet sim chord-churn --help');

for (const [name, experiment] of Object.entries(experiments)) command.addCommand(subcommand(name, experiment));
