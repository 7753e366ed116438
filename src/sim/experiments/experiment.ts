import { WeftnetError } from '../../core/errors.ts';
import type { Chart } from '../report/chart.ts';

/** A flag of an experiment. Without a default it is required. */
export interface Parameter<T> {
  readonly description: string;
  /** For the help. `file` makes the command read that file, and parse its text. */
  readonly takes: 'number' | 'numbers' | 'names' | 'file' | 'path';
  readonly default?: string;
  /** Throws `INVALID_ARGUMENT`. */
  parse(text: string): T;
}

export type Row = Record<string, number | string>;

export interface Findings {
  /** What `--json` prints. It must depend on nothing but the settings. */
  readonly fields: Record<string, number | string | Row[]>;
  /** How the run was set up, and how that differs from the paper. */
  readonly method: string;
  readonly charts: Chart[];
  /** Text for the command to write, by path. */
  readonly files?: Record<string, string>;
  /** Set if the experiment found the product at fault. The command prints it, and fails. */
  readonly failure?: string;
}

export type OnProgress = (done: number, total: number) => void;

export interface Experiment<Settings = Record<string, unknown>> {
  readonly summary: string;
  /** By flag, in camel case. Every experiment also gets `seed`. */
  readonly parameters: { readonly [Name in keyof Settings]: Parameter<Settings[Name]> };
  run(settings: Settings & { seed: number }, onProgress: OnProgress): Promise<Findings>;
}

export function count(description: string, fallback: number, least = 1): Parameter<number> {
  const parse = (text: string): number => {
    if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
    throw new WeftnetError('INVALID_ARGUMENT', `Give a whole number, ${least} or more.`);
  };
  return { description, takes: 'number', default: String(fallback), parse };
}

/** One run for each value. The fields at the top of the findings are those of the last. */
export function sweep(description: string, fallback: number, most: number): Parameter<number[]> {
  const parse = (text: string): number[] =>
    text.split(',').map((item) => {
      if (/^\d*\.?\d+$/.test(item) && Number(item) <= most) return Number(item);
      throw new WeftnetError('INVALID_ARGUMENT', `Give numbers from 0 to ${most}, separated by commas.`);
    });
  return { description, takes: 'numbers', default: String(fallback), parse };
}
