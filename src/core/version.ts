import manifest from '../../package.json' with { type: 'json' };

/** The build writes it into the code, since a bundled program may not have package.json at hand. */
export const version: string = manifest.version;
