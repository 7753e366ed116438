// The two files of the user's project that `weftnet dev` touches.
import { appendFile, chmod, readFile, writeFile } from 'node:fs/promises';
import { badInput } from '../exit.ts';
import { note } from '../output.ts';

const settingsFile = 'weftnet.json';

function contentOf(path: string): Promise<string | undefined> {
  return readFile(path, 'utf8').catch((error: NodeJS.ErrnoException) =>
    error.code === 'ENOENT' ? undefined : Promise.reject(error),
  );
}

/** The present settings, with any that the user has added. Throws unless they hold `dev`'s secret. */
export async function ownSettings(secret: string): Promise<object> {
  const text = await contentOf(settingsFile);
  if (text === undefined) return {};
  try {
    const settings = JSON.parse(text);
    if (settings.secret === secret) return settings;
  } catch {
    // The parser's message could quote a secret, and the advice is the same.
  }
  throw badInput(
    `The ${settingsFile} here is not for this folder's dev mesh, so it was left alone. Move it away, or run "weftnet dev" in another folder.`,
  );
}

async function ignoreInGit(): Promise<void> {
  const text = (await contentOf('.gitignore')) ?? '';
  if (text.split('\n').some((line) => line.trimEnd().replace(/^\//, '') === settingsFile)) return;
  await appendFile('.gitignore', `${text === '' || text.endsWith('\n') ? '' : '\n'}${settingsFile}\n`);
  note(`Added ${settingsFile} to .gitignore, since it holds the secret.`);
}

export async function writeSettings(settings: object): Promise<void> {
  await ignoreInGit();
  await writeFile(settingsFile, `${JSON.stringify(settings, null, 2)}\n`, { mode: 0o600 });
  await chmod(settingsFile, 0o600);
}
