import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { CheckedFile, type FileFlags } from '../../src/cli/rows/checked-file.ts';

const folder = mkdtempSync(join(tmpdir(), 'weftnet-dates-'));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

async function check(content: string, flags: FileFlags) {
  writeFileSync(join(folder, 'rows'), content);
  const file = await CheckedFile.check(join(folder, 'rows'), flags);
  const records = [];
  for await (const batch of file.batches()) records.push(...batch);
  return { records, notes: file.notes };
}

async function keysOf(cells: string[], flags: FileFlags = {}) {
  const content = `Day,n\n${cells.map((cell, n) => `"${cell}",${n}\n`).join('')}`;
  const { records } = await check(content, { key: ['Day:date', 'n'], ...flags });
  return records.map(([key]) => key.split('/')[0]);
}

test.each([
  ...['2024-09-03', '2024/9/3', '2024.09.03', '20240903', '2024年9月3日', '2024-Sep-03'],
  ...['3 Sep 2024', '03-SEP-2024', '03sep2024', '3. September 2024', '3rd of Sept. 2024', 'Sep 3, 2024'],
  ...['Tuesday, September 3rd, 2024', 'September 3, 2024 at 4:05\u202fPM', 'Tue, 03 Sep 2024 23:30:00 GMT'],
  ...['2024-09-03T23:30:00.520Z', '2024-09-03T23:30-08:00', '2024-09-03 00:30:00+09', '20240903T233000Z'],
])('%s is the third of September', async (cell) => {
  expect(await keysOf([cell])).toEqual(['2024-09-03']);
});

test.each([
  ['2024-03-31', '2024-03-31T00:00:00.000Z'],
  ['31/03/2024 2:30', '2024-03-31T02:30:00.000Z'],
  ['3/31/2024, 12:05:09 a.m.', '2024-03-31T00:05:09.000Z'],
  ['3/31/2024 12:05PM', '2024-03-31T12:05:00.000Z'],
  ['31.03.2024 14:30:15,25 UTC', '2024-03-31T14:30:15.250Z'],
  ['2024-03-31T02:30:00', '2024-03-31T02:30:00.000Z'],
  ['2024-03-31T23:30:00-02:00', '2024-04-01T01:30:00.000Z'],
  ['Sun Mar 31 2024 10:00:00 GMT+0530 (India Standard Time)', '2024-03-31T04:30:00.000Z'],
])('as a datetime, %s is %s, even where the clocks skip that hour', async (cell, key) => {
  vi.stubEnv('TZ', 'Europe/Berlin');
  expect(await keysOf([cell], { key: ['Day:datetime'] })).toEqual([key]);
});

test('the last cell can settle the order of all, and ISO dates among them have no say', async () => {
  const doubtful = ['01/02/2024', '2024-05-06T07:08:09Z'];
  expect(await keysOf([...doubtful, '13/02/2024'])).toEqual(['2024-02-01', '2024-05-06', '2024-02-13']);
  expect(await keysOf([...doubtful, '02/13/2024'])).toEqual(['2024-01-02', '2024-05-06', '2024-02-13']);
  expect(await keysOf(['01/01/2024', '2.2.2024'])).toEqual(['2024-01-01', '2024-02-02']);
});

test('any dates come back, in either order and with any separator', async () => {
  const date = fc.date({ min: new Date('1000-01-01'), max: new Date('9999-12-31'), noInvalidDate: true });
  const cases = [fc.array(date), fc.boolean(), fc.constantFrom('/', '.', '-')] as const;
  const property = fc.asyncProperty(...cases, async (dates, dayFirst, separator) => {
    const days = [...dates.map((each) => each.toISOString().slice(0, 10)), '2024-12-31'];
    const cells = days.map((day) => day.replace(/(.+)-(.+)-(.+)/, dayFirst ? '$3 $2 $1' : '$2 $3 $1'));
    expect(await keysOf(cells.map((cell) => cell.replaceAll(' ', separator)))).toEqual(days);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test('a column that shows neither order, or both, needs --date-order', async () => {
  const neither = ['01/01/2024', '01/02/2024'];
  await expect(keysOf(neither)).rejects.toThrow(/"01\/02\/2024" on line 3.*--date-order dmy/);
  expect(await keysOf(neither, { dateOrder: 'dmy' })).toEqual(['2024-01-01', '2024-02-01']);
  const both = ['13/01/2024', '01/14/2024', '01/02/2024'];
  await expect(keysOf(both)).rejects.toThrow(/"13\/01\/2024" on line 2 .*"01\/14\/2024" on line 3 .*--date-order/);
  expect(await keysOf(both, { dateOrder: 'mdy' })).toEqual(['2024-01-13', '2024-01-14', '2024-01-02']);
});

test('--date-order is refused where the column says the opposite, or the key has no date', async () => {
  await expect(keysOf(['01/02/2024', '01/14/2024'], { dateOrder: 'dmy' })).rejects.toThrow('line 3 is month first');
  await expect(keysOf(['01/02/2024'], { key: ['Day'], dateOrder: 'dmy' })).rejects.toThrow('--key Day:date');
});

test.each([
  ['31/01/24', 'two-digit year'],
  ['31-Jan-24 10:00', 'two-digit year'],
  ['45322', 'is a number'],
  ['45322.5', 'is a number'],
  ['30/02/2024', 'not a date'],
  ['31012024', 'not a date'],
  ['2024-01', 'not a date'],
  ['10:30', 'not a date'],
  ['2024-01-31 25:00', 'not a date'],
  ['2024-01-31 13:00 AM', 'not a date'],
  ['2024-01-31 10:00 CST', 'not a date'],
  ['n/a', 'not a date'],
])('%s is refused with its line', async (cell, cause) => {
  await expect(keysOf(['2024-01-01', cell])).rejects.toThrow(new RegExp(`^line 3: "${cell}" .*${cause}`));
});

test('two spellings of a day are one key, and the user hears that times are left out', async () => {
  const content = 'Day\n31/01/2024\n2024-01-31T10:00Z\n';
  await expect(check(content, { key: ['Day:date'] })).rejects.toThrow(/line 3: .* also on line 2.*Day:datetime/);
  expect(await check(content, { key: ['Day:date'], onDuplicate: 'first' })).toEqual({
    records: [['2024-01-31', { Day: '31/01/2024' }]],
    notes: [expect.stringContaining('Day:datetime')],
  });
});

test('each column has its own order, in JSON too, and a name may itself end in :date', async () => {
  const content = '{"a":"13/01/2024","b":"01/14/2024","c":{"$date":"2024-01-15T10:00:00.000Z"},"dc:date":"1 May 2024"}';
  const { records } = await check(content, { key: ['A:date', 'b:date', 'c:date', 'dc:date', 'dc:date:date'] });
  expect(records[0][0]).toBe('2024-01-13/2024-01-14/2024-01-15/1 May 2024/2024-05-01');
  await expect(keysOf(['2024-01-01'], { key: ['When:date'] })).rejects.toThrow('There is no column "When"');
});
