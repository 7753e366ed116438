/** Removes the user's WEFTNET_* variables, for a command that runs a mesh of its own. Returns their names. */
export function dropWeftnetVariables(): string[] {
  const names = Object.keys(process.env).filter((name) => name.startsWith('WEFTNET_'));
  for (const name of names) delete process.env[name];
  return names;
}
