// How files become records. These need no mesh, so they call the reader that `import` and `demo` share.
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { CheckedFile, type FileFlags } from '../../src/cli/rows/checked-file.ts';
import { exportFormats } from '../../src/cli/rows/export-formats.ts';
import { type Marks, marksOf } from '../../src/cli/rows/marks.ts';

const folder = mkdtempSync(join(tmpdir(), 'weftnet-files-'));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(name: string, content: string | Uint8Array) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

async function recordsOf(file: CheckedFile) {
  const records = [];
  for await (const batch of file.batches()) records.push(...batch);
  return records;
}

async function read(name: string, content: string | Uint8Array, flags: FileFlags = { key: ['id'] }) {
  return recordsOf(await CheckedFile.check(saved(name, content), flags));
}

describe('a table', () => {
  const clean = [
    ['007', { id: '007', city: 'Zürich', note: 'a, b' }],
    ['2', { id: '2', city: 'Köln', note: '' }],
  ];

  test.each(
    Object.entries({
      commas: 'id,city,note\n007,Zürich,"a, b"\n2,Köln,\n',
      semicolons: 'id;city;note\n007;Zürich;a, b\n2;Köln;\n',
      tabs: 'id\tcity\tnote\n007\tZürich\ta, b\n2\tKöln\t',
      'a byte-order mark and CRLF': '\ufeff"id",city,note\r\n007,Zürich,"a, b"\r\n2,Köln,\r\n',
      'mixed line ends': 'id,city,note\r007,Zürich,"a, b"\n2,Köln,\r\n',
      'empty rows': '\nid,city,note\n\n007,Zürich,"a, b"\n  \n,,\n2,Köln,\n\n',
      'a title': 'Cities, by id\n\nid,city,note\n007,Zürich,"a, b"\n2,Köln,\n',
      'a separator hint': 'sep=;\nid;city;note\n007;Zürich;a, b\n2;Köln;\n',
      'spaces after names': 'id ,city ,note \n007,Zürich,"a, b"\n2,Köln,\n',
      'spaces after separators': 'id, city, note\n007, Zürich, "a, b"\n2, Köln, \n',
      'a separator that ends each row': 'id,city,note,\n007,Zürich,"a, b",\n2,Köln,,\n',
    }),
  )('with %s gives the same records', async (_, content) => {
    expect(await read('t.csv', content)).toEqual(clean);
  });

  test('finds key columns whatever their case and spacing, and joins them in the order asked for', async () => {
    const records = await read('t.csv', 'Shop ID,ITEM\n 7 ,tea\n', { key: ['item', 'shop_id'] });
    expect(records).toEqual([['tea/7', { 'Shop ID': ' 7 ', ITEM: 'tea' }]]);
  });

  test('keeps a column called __proto__ as data', async () => {
    for (const [name, content] of Object.entries({
      't.csv': 'id,__proto__\n1,x',
      't.json': '{"id":"1","__proto__":"x"}',
    })) {
      const [[, value]] = await read(name, content);
      expect(Object.entries(value)).toEqual([
        ['id', '1'],
        ['__proto__', 'x'],
      ]);
    }
  });

  test('keeps a stray quote within a line, and a quote mark before a formula', async () => {
    expect(await read('t.tsv', 'id\ta\tb\n1\t5" disk\t\'=1\n')).toEqual([['1', { id: '1', a: '5" disk', b: "'=1" }]]);
  });

  test('is read in the encoding that is named', async () => {
    const western = Buffer.from('id,price\né,5\x80\n', 'latin1');
    const wide = Buffer.from('\ufeffid,price\né,5€\n', 'utf16le');
    for (const [encoding, bytes] of Object.entries({ 'windows-1252': western, 'utf-16le': wide })) {
      await expect(read('t.csv', bytes)).rejects.toThrow(/not UTF-8 text.*--encoding/);
      expect(await read('t.csv', bytes, { key: ['id'], encoding })).toEqual([['é', { id: 'é', price: '5€' }]]);
    }
    await expect(read('t.csv', western, { encoding: 'klingon' })).rejects.toThrow('not a known encoding');
  });
});

describe('JSON', () => {
  test.each([
    ['an array on one line', '[{"id":1,"tags":["}\\"{"]},{"id":"b","at":{"$date":"2024-01-31T12:00:00Z"}}]'],
    ['lines', '\ufeff{"id":1,"tags":["}\\"{"]}\r\n\r\n{"id":"b","at":{"$date":"2024-01-31T12:00:00.000Z"}}'],
  ])('is read as %s, whatever the file is called', async (_, content) => {
    expect(await read('data.txt', content)).toEqual([
      ['1', { id: 1, tags: ['}"{'] }],
      ['b', { id: 'b', at: new Date('2024-01-31T12:00:00Z') }],
    ]);
  });

  test('changes a long number only when told how', async () => {
    const content =
      '{"id":"a","ok":[0.30000000000000004,1.50000000000000000,"12345678901234567891"]}\n{"id":9007199254740993}';
    await expect(read('t.jsonl', content)).rejects.toThrow(/line 2: .*9007199254740993 would become 9007199254740992/);
    const first = ['a', { id: 'a', ok: [0.30000000000000004, 1.5, '12345678901234567891'] }];
    expect(await read('t.jsonl', content, { key: ['id'], longNumbers: 'text' })).toEqual([
      first,
      ['9007199254740993', { id: '9007199254740993' }],
    ]);
    expect(await read('t.jsonl', content, { key: ['id'], longNumbers: 'round' })).toEqual([
      first,
      ['9007199254740992', { id: 2 ** 53 }],
    ]);
  });
});

const rows = Array.from({ length: 20_000 }, (_, id) => `${id},x\n`).join('');

test.each([
  ['an unknown column', 't.csv', 'Title\nkey;name\n1;a', /no column "id". The columns are: "key", "name"/],
  ['a key column that is only a cell', 't.csv', 'a,b\nid,1\nx,2', /no column "id"/],
  ['an empty key cell', 't.csv', 'id,a\r\n1,"x\r\ny"\r\n\r\n ,z\r\n', /line 5: The key column "id" is empty/],
  ['a repeated key', 't.csv', `id,a\n${rows}7,y`, /line 20002: The key "7" is also on line 9.*--on-duplicate/],
  ['a repeated column', 't.csv', 'id,a,a\n1,2,3', /Two columns are called "a"/],
  ['a long row', 't.csv', 'id,a\n1,2,3', /line 2: This row has 3 cells, but the header has 2/],
  ['a short row', 't.csv', 'id,a\n1,2\n3', /line 3: This row has 1 cell,/],
  ['an unclosed quote', 't.csv', 'id,a\n1,b\n2,"c\n3,d\n', /line 3: A quote/],
  ['a quote that would swallow rows', 't.csv', 'id,a\n1,"b\n2,"c\n3,d\n', /line 2: A quote/],
  ['a row that is too large', 't.csv', `id,a\n1,b\n2,${'x'.repeat(4 * 2 ** 20)}`, /line 3: .*larger than 4 MiB/],
  ['a key that is too long', 't.csv', `id\n${'é'.repeat(513)}`, /line 2: The key has 1026 bytes; the limit is 1024/],
  [
    'a bad byte far into the file',
    't.csv',
    Buffer.from(`id,a\n1,${'x'.repeat(500_000)}\n2,\xff`, 'latin1'),
    /--encoding/,
  ],
  ['an empty file', 't.csv', '\n', /is empty/],
  ['a repeated key in an array', 't.json', '[{"id":1},{"id":"1"}]', /line 1 \(item 2\).*also on line 1 \(item 1\)/],
  ['a row without the key', 't.jsonl', '{"id":1}\n{"name":2}', /line 2: There is no column "id".*"name"/],
  ['a key that is an object', 't.jsonl', '{"id":{}}', /line 1: .*text or a number/],
  ['broken JSON', 't.jsonl', '{"id":1}\n{"id":NaN}', /line 2: This is not valid JSON/],
  ['an array that is cut off', 't.json', '[{"id":1},\n{"id":2}', /line 2: .*has the end of the file/],
  ['an object that is cut off', 't.jsonl', '{"id":1}\n{"id":2\n{"id":3}', /line 2: .*never ends/],
  ['rows that are not objects', 't.json', '[\n1]', /line 2: .*should have an object/],
  ['a number beyond the range', 't.jsonl', '{"id":1,"n":1e999}', /line 1: .*would become Infinity/],
  ['an impossible date', 't.jsonl', '{"id":1,"at":{"$date":"2023-02-30T00:00:00Z"}}', /line 1: "\$date" must hold/],
  ['endless nesting', 't.jsonl', `{"id":"$","a":${'['.repeat(50_000)}${']'.repeat(50_000)}}`, /line 1: .*deep/],
])('%s is refused by the check', async (_, name, content, message) => {
  await expect(CheckedFile.check(saved(name, content), { key: ['id'] })).rejects.toThrow(message);
});

test('--on-duplicate picks the winner, but never between different cells that join to one key', async () => {
  const content = 'a,b,n\nx/y,z,1\nx/y,z,2\n';
  for (const [onDuplicate, n] of [
    ['first', '1'],
    ['last', '2'],
  ] as const) {
    const flags = { key: ['a', 'b'], onDuplicate };
    expect(await read('t.csv', content, flags)).toEqual([['x/y/z', { a: 'x/y', b: 'z', n }]]);
    await expect(read('t.csv', `${content}x,y/z,3\n`, flags)).rejects.toThrow(
      /line 4: .*different cells that hold "\/"/,
    );
  }
});

test('a file that changes after its check is not stored', async () => {
  const path = saved('t.csv', 'id\n1\n');
  const file = await CheckedFile.check(path, { key: ['id'] });
  appendFileSync(path, '1\n');
  await expect(file.batches().next()).rejects.toThrow('changed after it was checked');
});

describe('an export', () => {
  async function exported(format: keyof typeof exportFormats, ...scans: [string, unknown, Marks?][][]) {
    async function* scan() {
      for (const [key, value, marks = {}] of scans.length > 1 ? scans.shift() : scans[0]) yield { key, value, marks };
    }
    let text = '';
    for await (const piece of exportFormats[format](scan)) text += piece;
    return text;
  }

  const pieces = [
    ...'\'"=-+@,;|\t\r\n \\\0\ufeff1aé😀{',
    '$',
    '$key',
    '$value',
    '$kind',
    '$expiresAt',
    '$date',
    '$bytes',
    ':json',
    '__proto__',
  ];
  const text = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 3 });
  const objectOf = (item: fc.Arbitrary<unknown>) =>
    fc.array(fc.tuple(text, item), { maxLength: 3 }).map(Object.fromEntries);
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.constantFrom(null, true, false),
      fc.double({ noNaN: true, noDefaultInfinity: true }).filter((number) => !Object.is(number, -0)),
      fc.date({ noInvalidDate: true }),
      fc.uint8Array({ maxLength: 4 }),
      fc.array(tie('value'), { maxLength: 2 }),
      objectOf(tie('value')),
    ),
  }));
  const storeOf = (item: fc.Arbitrary<unknown>) =>
    fc.uniqueArray(fc.tuple(text.filter(Boolean), item), { selector: ([key]) => key, minLength: 1, maxLength: 4 });
  const stores = fc.oneof(
    storeOf(value),
    storeOf(text),
    storeOf(objectOf(text)),
    storeOf(fc.record({ a: text, b: value }, { noNullPrototype: true })),
  );

  test.each(['jsonl', 'json', 'csv', 'tsv'] as const)(
    'as %s gives back any records, their expiry and their kind',
    async (format) => {
      const roundTrip = async (records) => {
        expect(await read(`t.${format}`, await exported(format, records), {})).toEqual(records);
      };
      await fc.assert(fc.asyncProperty(stores, roundTrip), { seed: 1, numRuns: 150 });

      const marked = await exported(format, [
        ['brief', {}, marksOf(1234, 'ordered')],
        ['lasting', 'text', marksOf(undefined, 'ordered')],
      ]);
      const file = await CheckedFile.check(saved(`t.${format}`, marked), {});
      expect(Object.fromEntries(await recordsOf(file))).toEqual({ brief: {}, lasting: 'text' });
      expect([file.isOrdered, file.expiresAt('brief'), file.expiresAt('lasting')]).toEqual([true, 1234, undefined]);
      await expect(read(`t.${format}`, marked.replace('1970-01-01T', 'Jan 1 '), {})).rejects.toThrow(
        /line \d.*\$expiresAt/,
      );
    },
  );

  test('as CSV has a column for each property, and no cell that a spreadsheet would run', async () => {
    const records: [string, unknown][] = [
      ['=k', { '@name': '=1+1', lat: '-12.5', n: 1 }],
      ['b', { '@name': 'x;=1', lat: '-1+1' }],
    ];
    expect(await exported('csv', records)).toBe(`$key,'@name,lat,n:json\n'=k,'=1+1,-12.5,1\nb,"x;=1",'-1+1,\n`);
  });

  test('as CSV fails rather than leave out a property or a TTL that appears between its two scans', async () => {
    await expect(exported('csv', [['k', { a: '1' }]], [['k', { a: '1', b: '2' }]])).rejects.toThrow('changed during');
    await expect(exported('csv', [['k', 1]], [['k', 1, marksOf(1, 'hashed')]])).rejects.toThrow('changed during');
  });
});
