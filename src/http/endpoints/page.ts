import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { type Endpoint, endpoint } from '../endpoint.ts';

/** By way of the package's root, so that it is right from src/ too. */
const bundle = new URL(
  'dist/http/page/',
  pathToFileURL(createRequire(import.meta.url).resolve('weftnet/package.json')),
);

const policy = [
  "default-src 'none'",
  ...['script-src', 'style-src', 'img-src', 'connect-src'].map((directive) => `${directive} 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
].join('; ');

function staticFile(path: string, file: string, mediaType: string): Endpoint {
  const headers = { 'content-type': `${mediaType}; charset=utf-8`, 'content-security-policy': policy };
  let bytes: Buffer | undefined;
  return endpoint({
    id: file,
    method: 'get',
    path,
    summary: 'A part of the status page.',
    isPublic: true,
    answers: {},
    handle(exchange) {
      // Anybody may ask, so all answers share one copy.
      bytes ??= readFileSync(new URL(file, bundle));
      exchange.send(200, headers, bytes);
    },
  });
}

export const pageEndpoints: Endpoint[] = [
  staticFile('/', 'index.html', 'text/html'),
  staticFile('/main.js', 'main.js', 'text/javascript'),
  staticFile('/style.css', 'style.css', 'text/css'),
  staticFile('/icon.svg', 'icon.svg', 'image/svg+xml'),
];
