import { expect, test } from 'vitest';
import { NeighbourMap } from '../../src/overlays/tapestry/table.ts';

function mapOf(id, others, { base = 8, roundTripMs = (_other) => 1 } = {}) {
  const map = new NeighbourMap({ id, address: id }, base);
  for (const other of others) {
    map.offer({ peer: { id: other, address: other }, roundTripMs: roundTripMs(other), isPinned: false });
  }
  return map;
}

function route(from, key, mapAt) {
  const path = [from];
  for (let hop = mapAt(from).nextHop(key, 0); hop; hop = mapAt(path.at(-1)).nextHop(key, hop.level)) {
    path.push(hop.entry[0].peer.id);
  }
  return path;
}

test('the route from 0312 to 1643 corrects one digit at a time', () => {
  const path = ['0312', '2173', '3243', '2643', '1643'];
  const mapAt = (id) => mapOf(id, path, { roundTripMs: (other) => Math.abs(path.indexOf(other) - path.indexOf(id)) });
  expect(route('0312', '1643', mapAt)).toEqual(path);
});

test('the neighbour map of 5712 has the entries that the source prints', () => {
  const everyId = Array.from({ length: 8 ** 4 }, (_, n) => n.toString(8).padStart(4, '0'));
  const map = mapOf('5712', everyId, { roundTripMs: (id) => (Number(id) * 7919) % 4099 });
  // The source has xxx2 in the second row of level 1, where xxx1 is meant.
  const printed = [
    ['0712', 'x012', 'xx02', 'xxx0'],
    ['1712', 'x112', '5712', 'xxx1'],
    ['2712', 'x212', 'xx22', '5712'],
    ['3712', 'x312', 'xx32', 'xxx3'],
    ['4712', 'x412', 'xx42', 'xxx4'],
    ['5712', 'x512', 'xx52', 'xxx5'],
    ['6712', 'x612', 'xx62', 'xxx6'],
    ['7712', '5712', 'xx72', 'xxx7'],
  ];
  for (const [digit, row] of printed.entries()) {
    for (const [column, pattern] of row.entries()) {
      const ids = map.entry(3 - column, digit).map(({ peer }) => peer.id);
      const expected = pattern === '5712' ? 0 : pattern.includes('x') ? 3 : 1;
      expect(ids).toHaveLength(expected);
      for (const id of ids) expect(id).toMatch(new RegExp(pattern.replaceAll('x', '.')));
    }
  }
});

test('of 1204 and 2704, the node 0234 prefers the nearer, and changes its mind with the round trips', () => {
  const map = mapOf('0234', ['1204', '2704'], { roundTripMs: (id) => (id === '2704' ? 10 : 30) });
  const entry = () => map.entry(1, 0).map(({ peer }) => peer.id);
  expect(entry()).toEqual(['2704', '1204']);
  map.offer({ ...map.get('2704'), roundTripMs: 50 });
  expect(entry()).toEqual(['1204', '2704']);
});

test('43fe is the surrogate of 53fe from every node', () => {
  const ids = ['1290', '9990', 'f990', '239e', '993e', 'abfe', '04fe', '79fe', '44fe', '035e', '43fe'];
  for (const from of ids) expect(route(from, '53fe', (id) => mapOf(id, ids, { base: 16 })).at(-1)).toBe('43fe');
});
