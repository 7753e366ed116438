export { type ErrorCode, WeftnetError } from './core/errors.ts';
export type { Peer } from './core/ids.ts';
export type { Logger } from './core/ports.ts';
export type { WaitOptions } from './core/wait-options.ts';
export type * from './files/types.ts';
export { connect, createNode } from './node/create.ts';
export type * from './node/types.ts';
export type * from './ownership/types.ts';
export type * from './records/types.ts';
