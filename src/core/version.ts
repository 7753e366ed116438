/** As in package.json, which a bundled program may not have at hand. */
export const version = '0.1.0';
