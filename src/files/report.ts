import { array, nothing, string } from '../core/codec.ts';
import { method } from '../rpc/messages.ts';

/** For the mesh's status: the ids of a node's pinned files that lack a copy, or the first thousand of them. */
export const shortFiles = method(151, 'files.short', nothing, array(string));
export const maxShortFiles = 1000;
