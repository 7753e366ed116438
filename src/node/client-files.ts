import { Catalog } from '../files/catalog.ts';
import { FileClient } from '../files/file-client.ts';
import type { FileCode } from './files.ts';

/** A client keeps no copies. */
export const openClientFiles: FileCode['open'] = ({ store, ...access }, zone, fileSystem) =>
  new FileClient({ ...access, zone, catalog: new Catalog(store) }, fileSystem);
