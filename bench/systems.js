import { readdirSync } from 'node:fs';

const folder = new URL('systems/', import.meta.url);
const modules = await Promise.all(readdirSync(folder).map((file) => import(new URL(file, folder))));

/** Every system by its name. README.md says what a file in systems/ exports. */
export const systems = new Map(modules.flatMap((module) => module.default).map((system) => [system.name, system]));
