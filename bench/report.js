import { markdownTable } from 'markdown-table';

const format = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 }).format;

/** The results as Markdown, which reads well in a terminal too. */
export function render({ machine, settings, rows, guarantees, notes }) {
  const { rounds, seconds, warmUps, inFlight, valueBytes } = settings;
  const versions = Object.entries({ Node: machine.node, ...machine.programs }).map((pair) => pair.join(' '));
  const header = ['Work', 'System', 'Median', 'Lowest to highest', 'Weftnet ÷ peer', 'Target'];
  return [
    `${machine.cores} × ${machine.cpu}; ${versions.join(', ')}; loopback.`,
    `${valueBytes}-byte values; ${inFlight} operations in flight, but one for latency and scans; a separate client process.`,
    `Rounds: ${rounds} of ${seconds} s, after ${warmUps} to warm up.`,
    '',
    markdownTable([header, ...rows.flatMap(linesOf)], { align: ['l', 'l', 'r', 'r', 'r', 'l'] }),
    '',
    ...Object.entries(guarantees).map(([system, text]) => `- ${system}: ${text}`),
    ...notes.flatMap((note) => ['', note]),
  ].join('\n');
}

function linesOf({ title, keys, unit, lowerIsBetter, results }) {
  const work = keys ? `${title}, ${keys.toLocaleString('en')} keys` : title;
  return results.map(({ system, error, median, rounds, ratio, target, met }, index) => {
    const start = [index === 0 ? work : '', system];
    if (error) return [...start, 'failed'];
    return [
      ...start,
      `${format(median)} ${unit}`,
      `${format(Math.min(...rounds))} to ${format(Math.max(...rounds))}`,
      ratio === undefined ? '' : `${format(ratio)}×`,
      target === undefined ? '' : `${lowerIsBetter ? '≤' : '≥'} ${target}×, ${met ? 'met' : 'MISSED'}`,
    ];
  });
}
