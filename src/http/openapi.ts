import { type Content, type Endpoint, endpoint } from './endpoint.ts';
import { statusByCode } from './failures.ts';
import { reference, schemas } from './schemas.ts';

const inPath: Record<string, string> = {
  name: 'A store or an ordered collection.',
  key: 'Up to 1,024 bytes of UTF-8, percent-encoded once. A slash may be encoded or not.',
  id: "A file's id: 64 hexadecimal digits.",
};

function mapValues<From, To>(record: Record<string, From>, change: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));
}

const contentOf = (content: Content): object => mapValues(content, (name) => ({ schema: reference(name) }));

function parametersOf({ path, query = {}, headers = {} }: Endpoint): object[] {
  const schema = schemas.Text;
  const named = Object.entries(inPath).filter(([name]) => path.includes(`{${name}}`));
  return [
    ...named.map(([name, description]) => ({ name, in: 'path', required: true, description, schema })),
    ...Object.entries(query).map(([name, { description, schema }]) => ({ name, in: 'query', description, schema })),
    ...Object.entries(headers).map(([name, description]) => ({ name, in: 'header', description, schema })),
  ];
}

function operationOf(one: Endpoint): object {
  const answers = mapValues(one.answers, ([description, content]) => ({
    description,
    content: content && contentOf(content),
  }));
  return {
    operationId: one.id,
    summary: one.summary,
    security: one.isPublic ? [] : undefined,
    parameters: parametersOf(one),
    requestBody: one.body && { required: true, content: contentOf(one.body) },
    responses: { ...answers, default: { $ref: '#/components/responses/Failure' } },
  };
}

function describe(endpoints: Endpoint[]): object {
  const paths: Record<string, object> = {};
  for (const one of endpoints) paths[one.path] = { ...paths[one.path], [one.method]: operationOf(one) };
  const statuses = Object.entries(statusByCode).map(([code, status]) => `${status} ${code}`);
  const failure = { description: `${statuses.join(', ')}.`, content: contentOf({ 'application/json': 'Error' }) };
  return {
    openapi: '3.1.0',
    info: {
      title: 'Weftnet',
      version: '1',
      description: 'Any node answers for the whole mesh. Every GET is also a HEAD.',
    },
    security: [{ token: [] }],
    paths,
    components: {
      schemas,
      responses: { Failure: failure },
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
    },
  };
}

/** The endpoints, and one more that describes them all. */
export function withDescription(endpoints: Endpoint[]): Endpoint[] {
  const all: Endpoint[] = [
    ...endpoints,
    endpoint({
      id: 'openApi',
      method: 'get',
      path: '/v1/openapi.json',
      summary: 'This description.',
      answers: { 200: ['OpenAPI 3.1.', { 'application/json': 'Json' }] },
      handle: (exchange) => exchange.json(200, describe(all)),
    }),
  ];
  return all;
}
