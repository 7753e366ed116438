/** Removes the user's WEFTNET_* variables, for a command that runs a mesh of its own. Returns their names. */
export function dropWeftnetVariables(): string[] {
  const names = Object.keys(process.env).filter((name) => name.startsWith('WEFTNET_'));
  for (const name of names) delete process.env[name];
  return names;
}

/** How the user can run another command. What npm started is usually not on their PATH. */
export const invocation = process.env.npm_command ? 'npx weftnet' : 'weftnet';
