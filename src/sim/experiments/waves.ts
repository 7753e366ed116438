/** How many nodes join at once in each wave, when each adds `growth` of those that are there. */
export function* waves(from: number, to: number, growth: number): Generator<number> {
  for (let size = from; size < to; ) {
    const joining = Math.min(to - size, Math.ceil(growth * size) || 1);
    yield joining;
    size += joining;
  }
}
