import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';

export const token = 'a-token-for-tests';
export const authorization = `Bearer ${token}`;

/** Sends the path exactly as written, which `fetch` would tidy. */
export function open(address: string, method: string, path: string, headers = {}) {
  const [host, port] = address.split(':');
  const sending = request({ host, port, method, path, agent: false, headers: { authorization, ...headers } });
  const answered = new Promise<import('node:http').IncomingMessage>((resolve, reject) => {
    sending.on('response', resolve).on('error', reject);
  });
  return { sending, answered };
}

export async function send(address: string, method: string, path: string, body?: string | Uint8Array, headers = {}) {
  const { sending, answered } = open(address, method, path, headers);
  sending.end(body);
  const answer = await answered;
  const bytes = await buffer(answer);
  const text = bytes.toString();
  const json = answer.headers['content-type'] === 'application/json' && text ? JSON.parse(text) : undefined;
  return { status: answer.statusCode, headers: answer.headers, bytes, text, json };
}

export const linesOf = (text: string) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
