import { noSuchFile } from '../../files/catalog.ts';
import { conditionHeaders, etagOf, isConditional, isWanted, rangeOf, requireConditions } from '../conditions.ts';
import { type Content, count, type Endpoint, endpoint, timeoutMs, waitOf } from '../endpoint.ts';

const bytes: Content = { 'application/octet-stream': 'Bytes' };

const addFile = endpoint({
  id: 'addFile',
  method: 'post',
  path: '/v1/files',
  summary: 'Add a file, whose bytes are the body. Its id depends on them alone.',
  query: { copies: count('How many nodes keep it. Default 3.'), timeoutMs },
  body: bytes,
  answers: { 201: ['Its copies are on disk.', { 'application/json': 'Added' }] },
  async handle(exchange, _, query) {
    const options = { ...waitOf(exchange, query), copies: query.copies };
    const { id, size } = await exchange.site.node.files.add(exchange.body(), options);
    exchange.json(201, { id, size }, { location: `/v1/files/${id}`, etag: etagOf(id) });
  },
});

const listFiles = endpoint({
  id: 'listFiles',
  method: 'get',
  path: '/v1/files',
  summary: 'List the files, in no particular order.',
  query: { timeoutMs },
  answers: { 200: ['A file a line.', { 'application/x-ndjson': 'File' }] },
  handle: (exchange, _, query) => exchange.lines(exchange.site.node.files.list(waitOf(exchange, query))),
});

const getFile = endpoint({
  id: 'getFile',
  method: 'get',
  path: '/v1/files/{id}',
  summary: 'Read a file, or one range of it. Each chunk is verified before it is sent.',
  query: { timeoutMs },
  headers: {
    Range: 'One range, such as bytes=1000-.',
    'If-Range': 'The range applies only with this ETag.',
    ...conditionHeaders,
  },
  answers: {
    200: ['The whole file.', bytes],
    206: ['The range.', bytes],
    304: ['The caller has it already.'],
    416: ['The range holds none of its bytes.', { 'application/json': 'Error' }],
  },
  async handle(exchange, { id }, query) {
    const { files } = exchange.site.node;
    const wait = waitOf(exchange, query);
    const file = await files.stat(id, wait);
    if (!file) throw noSuchFile(id);
    const { size } = file;
    const etag = etagOf(id);
    if (!isWanted(exchange.incoming.headers, etag)) return exchange.send(304, { etag });
    const range = rangeOf(exchange.incoming, etag, size);
    if (range && range.start > range.end) {
      const message = `The range holds none of the file's ${size} bytes.`;
      return exchange.json(416, { code: 'INVALID_ARGUMENT', message }, { 'content-range': `bytes */${size}` });
    }
    const headers = {
      etag,
      'accept-ranges': 'bytes',
      'content-type': 'application/octet-stream',
      'content-disposition': 'attachment',
      'content-length': range ? range.end - range.start + 1 : size,
      ...(range && { 'content-range': `bytes ${range.start}-${range.end}/${size}` }),
    };
    await exchange.stream(range ? 206 : 200, headers, () => files.read(id, { ...wait, ...range }));
  },
});

const removeFile = endpoint({
  id: 'removeFile',
  method: 'delete',
  path: '/v1/files/{id}',
  summary: 'Remove a file from every node.',
  query: { timeoutMs },
  headers: conditionHeaders,
  answers: { 204: ['It is removed.'] },
  async handle(exchange, { id }, query) {
    const { files } = exchange.site.node;
    const { headers } = exchange.incoming;
    const wait = waitOf(exchange, query);
    if (isConditional(headers)) {
      if (!(await files.stat(id, wait))) throw noSuchFile(id);
      requireConditions(headers, etagOf(id));
    }
    if (!(await files.remove(id, wait))) throw noSuchFile(id);
    exchange.send(204, {});
  },
});

export const fileEndpoints: Endpoint[] = [addFile, listFiles, getFile, removeFile];
