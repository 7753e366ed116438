import { errorCodes } from '../core/errors.ts';

const string = { type: 'string' };
const integer = { type: 'integer' };
const boolean = { type: 'boolean' };
const fraction = { type: 'number', minimum: 0, maximum: 1 };
const list = (items: object): object => ({ type: 'array', items });
const choice = (...values: string[]): object => ({ ...string, enum: values });

export const reference = (name: string): object => ({ $ref: `#/components/schemas/${name}` });

function record(required: Record<string, object>, optional: Record<string, object> = {}): object {
  return { type: 'object', required: Object.keys(required), properties: { ...required, ...optional } };
}

const peerFields = { id: string, address: string };
const peer = reference('Peer');
const json = reference('Json');

export const schemas = {
  Json: { description: 'Any JSON. Bytes are written {"$bytes":"<base64>"}, and dates {"$date":"<ISO 8601>"}.' },
  Text: string,
  Bytes: { ...string, format: 'binary' },
  Error: record({ code: choice(...errorCodes, 'INTERNAL'), message: string }),
  Stored: record({ version: integer, type: choice('json', 'text', 'bytes') }),
  Entry: record({ key: string, value: json, version: integer }, { expiresAt: integer }),
  Change: record({ type: choice('put', 'delete'), key: string, version: integer }, { value: json }),
  Added: record({ id: string, size: integer }),
  File: record({ id: string, size: integer, copies: integer, holders: list(record(peerFields, { zone: string })) }),
  Peer: record(peerFields),
  Lookup: record({ owner: peer, local: boolean, fence: integer }),
  Member: record(
    {
      ...peerFields,
      state: choice('alive', 'draining', 'stand-in', 'unreachable'),
      ...{ replicas: integer, leads: integer, keyShare: fraction, ownerShare: fraction },
    },
    { zone: string, specialization: record({ peak: fraction, range: fraction, load: { type: 'number' } }) },
  ),
  Status: record({
    meshId: string,
    ...{ nodes: integer, shards: integer, unavailable: integer, underReplicated: integer },
    underReplicatedFiles: integer,
    survivesCrash: boolean,
    summary: string,
    members: list(reference('Member')),
  }),
  Overview: record({
    self: peer,
    status: reference('Status'),
    shards: list(record({ start: fraction, end: fraction, leader: string, isWhole: boolean })),
  }),
  Trace: {
    oneOf: [
      record({ overlay: choice('chord'), position: fraction, path: list(peer) }, { owner: peer }),
      record({ overlay: choice('tapestry'), digits: string, path: list(peer) }, { holder: peer }),
      record({
        overlay: choice('skip-graph'),
        buckets: list(record({ start: string }, { end: string, leader: peer })),
      }),
    ],
  },
};

export type SchemaName = keyof typeof schemas;
