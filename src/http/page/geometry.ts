export interface Point {
  readonly x: number;
  readonly y: number;
}

export const dotRadius = 15;
export const chordRadius = 176;

/** Position 0 is at the top, and positions rise clockwise to 1. */
export function pointAt(position: number, radius: number): Point {
  const angle = 2 * Math.PI * position;
  return { x: radius * Math.sin(angle), y: -radius * Math.cos(angle) };
}

const written = ({ x, y }: Point): string => `${x.toFixed(1)} ${y.toFixed(1)}`;
const between = (a: Point, b: Point): number => Math.hypot(a.x - b.x, a.y - b.y);

/** In two halves, since one SVG arc cannot make a whole circle. */
export function arc(start: number, end: number, radius: number): string {
  const to = (position: number): string => `A${radius} ${radius} 0 0 1 ${written(pointAt(position, radius))}`;
  return `M${written(pointAt(start, radius))}${to((start + end) / 2)}${to(end)}`;
}

/** Each member keeps its true angle. One that would cover another moves inwards. */
export function placeMembers(ids: string[]): Map<string, Point> {
  const places = new Map<string, Point>();
  const step = 2 * dotRadius + 3;
  for (const id of ids) {
    const position = Number.parseInt(id.slice(0, 8), 16) / 2 ** 32;
    const choices = [0, 1, 2, 3].map((depth) => pointAt(position, chordRadius - depth * step));
    const free = choices.find((point) => [...places.values()].every((other) => between(point, other) >= step - 1));
    places.set(id, free ?? pointAt(position, chordRadius));
  }
  return places;
}

/** A curve between two dots that bows to the centre, and to one side so that the way back does not cover it. */
export function hop(from: Point, to: Point): { path: string; middle: Point } {
  const pull = {
    x: (from.x + to.x) * 0.17 + (from.y - to.y) * 0.12,
    y: (from.y + to.y) * 0.17 + (to.x - from.x) * 0.12,
  };
  const clearOf = (dot: Point, gap: number): Point => {
    const part = (dotRadius + gap) / between(dot, pull);
    return { x: dot.x + (pull.x - dot.x) * part, y: dot.y + (pull.y - dot.y) * part };
  };
  const [start, end] = [clearOf(from, 3), clearOf(to, 7)];
  const middle = { x: (start.x + 2 * pull.x + end.x) / 4, y: (start.y + 2 * pull.y + end.y) / 4 };
  return { path: `M${written(start)}Q${written(pull)} ${written(end)}`, middle };
}
