import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const page = new URL('../../docs/guarantees.md', import.meta.url);

test('every test that the guarantees name is in the file that they link', () => {
  const links = [...readFileSync(page, 'utf8').matchAll(/\[([^\]]+)\]\((\S+?\.test\.ts)\)/g)];
  expect(links.length).toBeGreaterThan(50);
  const lost = links.filter(([, name, path]) => !readFileSync(new URL(path, page), 'utf8').includes(name));
  expect(lost.map(([link]) => link)).toEqual([]);
});
