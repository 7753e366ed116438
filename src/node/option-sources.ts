import type { Surroundings } from '../platform/surroundings.ts';
import { checkOptions, checkValue, invalid, nodeRules } from './option-rules.ts';
import type { NodeOptions } from './types.ts';

const fileName = 'weftnet.json';

const split = (text: string, separator: string): string[] =>
  text
    .split(separator)
    .map((item) => item.trim())
    .filter(Boolean);
const asIs = (text: string): string => text;
const truths: Record<string, boolean> = { true: true, 1: true, false: false, 0: false };

/** The options that can be set from outside the code, each with its variable and how to read that. */
const variables = {
  secret: ['WEFTNET_SECRET', (text) => split(text, '\n')],
  seeds: ['WEFTNET_SEEDS', (text) => split(text, ',')],
  listen: ['WEFTNET_LISTEN', asIs],
  advertise: ['WEFTNET_ADVERTISE', asIs],
  expect: ['WEFTNET_EXPECT', Number],
  dataDir: ['WEFTNET_DATA_DIR', asIs],
  zone: ['WEFTNET_ZONE', asIs],
  fileQuotaBytes: ['WEFTNET_FILE_QUOTA_BYTES', Number],
  local: ['WEFTNET_LOCAL', (text) => truths[text.toLowerCase()] ?? text],
} satisfies Record<string, [string, (text: string) => unknown]>;

type Name = keyof typeof variables;

/** Looks in the caller's options, then the variables, then the file. A source that is not needed is not read. */
export class OptionSources {
  private file: NodeOptions | undefined;

  constructor(
    private readonly given: NodeOptions,
    private readonly surroundings: Surroundings,
  ) {}

  get<N extends Name>(name: N): NodeOptions[N] {
    const value = this.getWithoutFile(name);
    if (value !== undefined) return value;
    this.file ??= this.readFile();
    return this.file[name];
  }

  /** For a mere preference, which is no reason to read the file. */
  getWithoutFile<N extends Name>(name: N): NodeOptions[N] {
    if (this.given[name] !== undefined) return this.given[name];
    const found = this.findVariable(name);
    if (!found) return undefined;
    const value = variables[name][1](found.text);
    checkValue(value, nodeRules[name], found.label);
    return value as NodeOptions[N];
  }

  /** An empty variable counts as unset, as templates often leave one so. */
  private findVariable(name: Name): { text: string; label: string } | undefined {
    const [label] = variables[name];
    const text = this.surroundings.variable(label);
    const path = name === 'secret' && this.surroundings.variable('WEFTNET_SECRET_FILE');
    if (!path) return text ? { text, label } : undefined;
    if (text) throw invalid('Both WEFTNET_SECRET and WEFTNET_SECRET_FILE are set. Set only one.');
    const contents = this.surroundings.readFile(path);
    if (contents === undefined) throw invalid('WEFTNET_SECRET_FILE must name a file that exists.');
    return { text: contents, label: `The secret in ${path}` };
  }

  private readFile(): NodeOptions {
    const text = this.surroundings.readFile(fileName) ?? '{}';
    let options: unknown;
    try {
      options = JSON.parse(text);
    } catch {
      // The parser's own message quotes the text, and so perhaps the secret.
      throw invalid(`${fileName} in the working folder is not valid JSON. Correct it or remove it.`);
    }
    checkOptions(
      options,
      Object.fromEntries(Object.keys(variables).map((name) => [name, nodeRules[name as Name]])),
      fileName,
    );
    return options as NodeOptions;
  }
}
