// The same few operations through each interface. A value is text, which all of them carry.

import { createReadStream, createWriteStream } from 'node:fs';
import { Agent, request } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import Keyv from 'keyv';
import { KeyvWeftnet } from '../../dist/keyv/index.js';

function library({ mesh }, name) {
  const store = mesh.store(name);
  return {
    put: (key, value) => store.put(key, value),
    get: (key) => store.get(key),
    add: async (path) => (await mesh.files.add(path)).id,
    fetch: (id, path) => mesh.files.fetch(id, path),
  };
}

function keyv({ mesh }, name) {
  const cache = new Keyv({ store: new KeyvWeftnet(mesh, { name }), throwOnErrors: true });
  return { put: (key, value) => cache.set(key, value), get: (key) => cache.get(key) };
}

function http({ http: address, token }, name) {
  const [host, port] = address.split(':');
  const agent = new Agent({ keepAlive: true });
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'text/plain' };
  const send = (method, path, body) =>
    new Promise((resolve, reject) => {
      const outgoing = request({ agent, host, port, method, path, headers }, (response) =>
        response.statusCode < 300 ? resolve(response) : reject(new Error(`${path} gave ${response.statusCode}.`)),
      ).on('error', reject);
      if (body instanceof Readable) body.pipe(outgoing);
      else outgoing.end(body);
    });
  /** Quicker than node:stream/consumers. */
  const textOf = (response) =>
    new Promise((resolve) => {
      const pieces = [];
      response.on('data', (piece) => pieces.push(piece)).on('end', () => resolve(Buffer.concat(pieces).toString()));
    });
  return {
    put: (key, value) => send('PUT', `/v1/records/${name}/${key}`, value).then(textOf),
    get: (key) => send('GET', `/v1/records/${name}/${key}`).then(textOf),
    add: async (path) => JSON.parse(await send('POST', '/v1/files', createReadStream(path)).then(textOf)).id,
    fetch: async (id, path) => pipeline(await send('GET', `/v1/files/${id}`), createWriteStream(path)),
  };
}

export const ways = { client: library, node: library, keyv, http };
