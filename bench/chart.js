import * as Plot from '@observablehq/plot';
import { parseHTML } from 'linkedom';

const times = (factor) => `${Number(factor.toPrecision(factor < 10 ? 2 : 3))}×`;

/** How many times faster Weftnet is than each peer that has a target, as an SVG. */
export function chartOf({ rows }) {
  const bars = rows.flatMap(({ title, lowerIsBetter, results }) =>
    results
      .filter(({ target }) => target !== undefined)
      .map(({ system, ratio, target, met }) => ({
        label: `${title} · ${system}`,
        factor: lowerIsBetter ? 1 / ratio : ratio,
        target: lowerIsBetter ? 1 / target : target,
        met,
      })),
  );
  const svg = Plot.plot({
    document: parseHTML('<html></html>').document,
    width: 820,
    height: 60 + 26 * bars.length,
    marginLeft: 290,
    marginRight: 50,
    marginBottom: 45,
    style: { background: 'white', color: '#222', fontSize: '12px' },
    x: {
      type: 'log',
      label: 'Times as fast as the peer; a tick is the target',
      ticks: [1, 2, 5, 10, 20, 50, 100],
      tickFormat: times,
      grid: true,
    },
    y: { domain: bars.map(({ label }) => label), label: null, tickSize: 0 },
    marks: [
      Plot.barX(bars, { y: 'label', x1: 1, x2: 'factor', fill: ({ met }) => (met ? '#3b82c4' : '#e09a3e'), inset: 2 }),
      Plot.tickX(bars, { y: 'label', x: 'target', strokeWidth: 2 }),
      Plot.text(bars, {
        y: 'label',
        x: ({ factor, target }) => Math.max(factor, target),
        text: ({ factor }) => times(factor),
        textAnchor: 'start',
        dx: 6,
      }),
    ],
  });
  svg.setAttribute('xmlns', 'http://www.w3.org/2000/svg');
  return `${svg.outerHTML}\n`;
}
