import { afterAll, expect, test } from 'vitest';
import { reservedAddresses } from '../support/addresses.ts';
import { Sandbox } from '../support/processes.ts';

const box = new Sandbox();
afterAll(() => box.close());

test('every command has help with examples', async () => {
  const { code, stdout } = await box.run(['--help']);
  expect(code).toBe(0);
  const names = [...stdout.matchAll(/^ {2}(?!help)(\w+) {2,}/gm)].map(([, name]) => name);
  expect(names).toEqual(expect.arrayContaining(['demo', 'serve', 'export']));
  for (const name of names) {
    expect((await box.run([name, '--help'])).stdout).toMatch(new RegExp(`Examples:\n.*weftnet ${name}`));
  }
});

test('each secret is new', async () => {
  const plain = (await box.run(['secret'])).stdout;
  const { secret } = JSON.parse((await box.run(['secret', '--json'])).stdout);
  expect(plain + secret).toMatch(/^[\da-f]{64}\n[\da-f]{64}$/);
  expect(plain).not.toContain(secret);
});

test.each([
  ['stats', 'Did you mean status?'],
  ['get users', "missing required argument 'key'"],
  ['get users ada --timeout soon', 'such as 500ms'],
  ['get users ada --secret-file nowhere', 'a file that can be read (ENOENT)'],
  ['put users ada {oops --type json', 'not valid JSON'],
  ['import users nowhere.csv --key id', 'no file at nowhere.csv'],
  ['demo . --key id', 'is a folder'],
  ['dev --nodes 0', 'above 0'],
  ['status', 'seeds'],
])('"weftnet %s" is bad usage', async (line, advice) => {
  expect(await box.run(line.split(' '))).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(advice),
  });
});

test.each(['--secret', '--secret-file'])('a secret given as %s is refused without being repeated', async (flag) => {
  const { code, stderr } = await box.run(['status', `${flag}=${box.secret}`]);
  expect(code).toBe(2);
  expect(stderr).toContain('--secret-file');
  expect(stderr).not.toContain(box.secret);
});

test('a mesh that does not answer is a failure, and never "not found"', async () => {
  const [nobody] = await reservedAddresses(1);
  const result = await box.run(['get', 'users', 'ada', '--seeds', nobody, '--timeout', '300ms']);
  expect(result).toMatchObject({ code: 3, stdout: '', stderr: expect.stringContaining(nobody) });
});
