import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { serveHttp } from '../../src/http/index.ts';
import { closedAfterTest, eventually, startNode, startTestnet } from '../support/in-process.ts';
import { authorization, send, token } from './support.ts';

const executablePath = ['chromium', 'chromium-browser', 'google-chrome']
  .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
  .find(existsSync);

const markup = '<img src=x onerror="document.title=`ran`">';

test('the page asks for the token, draws the mesh and its routes, and runs nothing that is stored', async ({
  skip,
}) => {
  skip(!executablePath, 'Chromium is not on PATH, so the status page was not tested.');
  const { chromium } = await import('playwright-core');
  const { nodes, secret } = await startTestnet(1);
  const [first] = nodes;
  const second = await startNode({ secret, seeds: [first.address], zone: markup });
  const server = await serveHttp(first, { listen: '127.0.0.1:0', token });
  const origin = `http://${server.address}`;
  const browser = closedAfterTest(await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] }));
  const page = await browser.newPage();
  const troubles = [];
  page.on('request', (request) => request.url().startsWith(origin) || troubles.push(request.url()));
  page.on('pageerror', (error) => troubles.push(error));
  page.on('console', (message) => message.text().includes('Content Security') && troubles.push(message.text()));
  const signIn = async (text) => {
    await page.getByLabel('Token').fill(text);
    await page.keyboard.press('Enter');
  };
  const route = page.getByRole('list', { name: 'Route' }).locator('.name');
  const routeBecomes = (peers) =>
    eventually(async () =>
      expect(await route.allTextContents()).toEqual((await peers()).map(({ id, address }) => id.slice(0, 2) + address)),
    );

  await page.goto(origin);
  await signIn('wrong');
  await page.getByText('refused that token').waitFor();
  await signIn(token);
  await page.getByRole('heading', { name: 'two nodes survive no crash' }).waitFor();
  expect(await page.locator('.ring .dot').count()).toBe(2);
  const row = await page.getByRole('row').filter({ hasText: second.address }).textContent();
  expect(row).toContain(markup);
  expect(row).toMatch(/peak at \d+% · load \d+%/);

  await page.getByLabel('Key', { exact: true }).fill(markup);
  await routeBecomes(async () => {
    const { member, hops } = await first.ring.successor(markup);
    return [first, ...(hops > 0 ? [member] : []), (await first.lookup(markup)).owner];
  });
  await second.objects.publish(markup);
  await page.getByRole('button', { name: 'Tapestry' }).click();
  await page.getByRole('listitem').filter({ hasText: 'Confirms' }).getByText(second.address).waitFor();
  await page.getByRole('button', { name: 'Skip graph' }).click();
  await page.getByLabel('Collection').fill(markup);
  await page.getByText(`There is no collection called "${markup}".`).waitFor();
  await first.ordered(markup).put('k', 1);
  await page.getByText('The key belongs here.').waitFor();
  expect(await page.title()).toBe('Weftnet');
  expect(troubles).toEqual([]);

  await send(server.address, 'PUT', '/v1/records/site/index.html', markup, { 'content-type': 'text/html' });
  const stored = await browser.newPage({ extraHTTPHeaders: { authorization } });
  await stored.goto(`${origin}/v1/records/site/index.html`);
  expect([await stored.title(), await stored.textContent('body')]).toEqual(['', markup]);

  await server.close();
  await page.getByRole('heading', { name: 'This node does not answer.' }).waitFor();
});
