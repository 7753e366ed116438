import { parseHTML } from 'linkedom';
import type { Findings, Row } from '../experiments/experiment.ts';
import { plotChart } from './plot.ts';

const skeleton = `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width"><style>
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem; font: 16px/1.5 system-ui, sans-serif; color: #1f2328; background: white }
figure { display: inline-block; margin: 1rem 0 }
table { display: block; overflow-x: auto; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .75rem; border-bottom: 1px solid #d1d9e0; text-align: right }
</style></head><body></body></html>`;

/** A page that needs no script and no other file. */
export function reportPage(name: string, summary: string, { fields, method, charts }: Findings): string {
  const { document } = parseHTML(skeleton);
  type Element = typeof document.body;
  const add = (parent: Element, tag: string, textContent = ''): Element =>
    parent.appendChild(Object.assign(document.createElement(tag), { textContent }));
  const { head, body } = document;
  const addTable = (heading: string, rows: Row[]): void => {
    add(body, 'h2', heading);
    const table = add(body, 'table');
    const addRow = (tag: string, cells: unknown[]): void => {
      const row = add(table, 'tr');
      for (const cell of cells) add(row, tag, String(cell));
    };
    addRow('th', Object.keys(rows[0] ?? {}));
    for (const row of rows) addRow('td', Object.values(row));
  };
  add(head, 'title', `Weftnet: ${name}`);
  add(body, 'h1', summary);
  add(body, 'p', method);
  for (const chart of charts) add(body, 'figure').innerHTML = plotChart(chart);
  const entries = Object.entries(fields);
  addTable('Result', [Object.fromEntries(entries.filter(([, value]) => !Array.isArray(value))) as Row]);
  for (const [heading, value] of entries) if (Array.isArray(value)) addTable(heading, value);
  return `${document.toString()}\n`;
}
