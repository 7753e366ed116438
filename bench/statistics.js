export function median(figures) {
  const sorted = Float64Array.from(figures).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
