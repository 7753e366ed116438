import * as Plot from '@observablehq/plot';
import { parseHTML } from 'linkedom';
import type { Chart, Series } from './chart.ts';

const width = 480;
const height = 380;
const lineHeight = 18;
const margin = 48;
const publishedColour = '#6b7280';
const measuredColours = ['#0b62d6', '#c2570c', '#0f7b4f', '#8b3fc4'];
const maxTicks = 10;

/** One SVG image, with the charts side by side. */
export function plotCharts(charts: readonly Chart[]): string {
  const size = `viewBox="0 0 ${width * charts.length} ${height}" width="${width * charts.length}" height="${height}"`;
  const panels = charts.map((chart, i) => `<g transform="translate(${i * width})">${plotChart(chart)}</g>`);
  // The text is dark, so it brings its own background to a dark page.
  const background = '<rect width="100%" height="100%" fill="white"/>';
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} color="#1f2328">${background}${panels.join('')}</svg>\n`;
}

export function plotChart({ title, x, y, logX, published, measured }: Chart): string {
  const lines: (Series & { colour: string | undefined; dashes?: string })[] = [
    ...measured.map((series, i) => ({ ...series, colour: measuredColours[i % measuredColours.length] })),
    ...(published ? [{ ...published, colour: publishedColour, dashes: '5 4' }] : []),
  ];
  const points = lines.flatMap((line) => line.points);
  const xs = [...new Set(points.map((point) => point.x))];
  const marginTop = (lines.length + 3.5) * lineHeight;
  // Plot's own titles and legends are HTML, which an SVG file cannot hold.
  const heading = (text: string, row: number, options: Plot.TextOptions): Plot.Markish =>
    Plot.text([text], { frameAnchor: 'top-left', dy: (row + 0.6) * lineHeight - marginTop, ...options });
  return Plot.plot({
    document: parseHTML('<!doctype html><html></html>').document,
    width,
    height,
    margin,
    marginTop,
    marginRight: margin / 2,
    style: { fontSize: '12px' },
    ariaLabel: title,
    x: {
      label: x,
      type: logX ? 'log' : 'linear',
      ticks: xs.length <= maxTicks ? xs : undefined,
      tickFormat: (value: number) => value.toLocaleString('en-US'),
      labelAnchor: 'center',
      labelArrow: 'none',
      inset: 12,
    },
    y: {
      label: y,
      domain: [0, Math.max(1, ...points.map((point) => point.y))],
      nice: true,
      grid: true,
      labelAnchor: 'center',
      labelArrow: 'none',
    },
    marks: [
      heading(title, 0, { fontSize: 15, fontWeight: 'bold' }),
      Plot.ruleY([0]),
      lines.map(({ name, colour, dashes }, i) => heading(`${dashes ? '○' : '●'} ${name}`, i + 1.3, { fill: colour })),
      lines
        .toReversed()
        .map(({ points: data, colour, dashes }) => [
          Plot.line(data, { x: 'x', y: 'y', stroke: colour, strokeDasharray: dashes }),
          Plot.dot(data, { x: 'x', y: 'y', stroke: colour, fill: dashes ? 'white' : colour, r: dashes ? 4.5 : 2.5 }),
        ]),
    ],
  }).outerHTML;
}
