import { join } from 'node:path';
import axe from 'axe-core';
import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { localEndpoint } from '../../cli/api/endpoint.ts';
import { createDashboard } from '../../cli/dashboard/dashboard.ts';
import { jsonResponse } from '../../functions/api/response.ts';
import { listen } from '../../infra/local/server.ts';
import type { Harness } from '../support/harness.ts';
import { launchChromium } from './chromium.ts';

const DESKTOP = 1280;
const PHONE = 390;
export const WIDTHS = [DESKTOP, PHONE];

/** One Chromium for the file, and a fresh profile for each page. Any script error or CSP report fails the test. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());

  return async function newPage({ width = DESKTOP, timezoneId = 'UTC' } = {}) {
    const context = await browser.newContext({
      viewport: { width, height: 800 },
      locale: 'en-US',
      timezoneId,
      reducedMotion: 'reduce',
    });
    context.setDefaultTimeout(60_000);
    const page = await context.newPage();
    const faults: string[] = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on(
      'console',
      (line) => /Content Security Policy|Trusted/i.test(line.text()) && faults.push(line.text()),
    );
    onTestFinished(async () => {
      await context.close();
      if (faults.length > 0) throw new Error(faults.join('\n'));
    });
    return page;
  };
}

/** Signs `page` in to a dashboard in front of the harness, where a test can hold a machine between two steps. */
export async function openDashboard(page: Page, slipway: Harness, path = '/') {
  const token = 'token-of-the-test';
  const api = { isUp: true };
  const { frontEnd, signInLink } = createDashboard({
    isLocal: true,
    findEndpoint: async () => localEndpoint({ url: server.url, token }),
  });
  const server = await listen({
    port: 0,
    token,
    frontEnd,
    files: slipway.files,
    started: Promise.resolve(),
    async handle(request) {
      if (!api.isUp) throw new Error('The table is out of reach.');
      if (request.target === '/about')
        return jsonResponse(200, {
          user: 'author',
          sandboxConnections: ['sandbox-hopsworks', 'sandbox-k0s'],
        });
      return slipway.stack.request({
        ...request,
        caller: `local:${request.headers['x-slipway-user'] ?? 'author'}`,
      });
    },
  });
  onTestFinished(() => server.close());
  await page.clock.setFixedTime(slipway.clock.now());
  await page.goto(server.url + path + new URL(signInLink(server.url)).hash);
  await page.getByRole('button', { name: 'Acting as author' }).waitFor();
  return { url: server.url, api };
}

/** Stops the machines at the first step event that `isTime` accepts, until `release`. */
export function holdAt(slipway: Harness, isTime: (event: any) => boolean) {
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  const reached = new Promise<void>((resolve) => slipway.once(isTime, () => (resolve(), released)));
  onTestFinished(release);
  return { reached, release };
}

export function textOf(locator: Locator) {
  return expect.poll(async () => (await locator.allInnerTexts()).join('\n'));
}

/** What axe finds serious or critical, in both themes. With SCREENSHOTS set, each is saved in that folder. */
export async function seriousFindings(page: Page, name: string) {
  const findings: string[] = [];
  await page.evaluate(axe.source);
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    if (process.env.SCREENSHOTS)
      await page.screenshot({
        path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`),
        fullPage: true,
      });
    const violations: axe.Result[] = await page.evaluate('axe.run().then(({ violations }) => violations)');
    for (const { id, impact, nodes } of violations) {
      if (impact === 'serious' || impact === 'critical')
        findings.push(`${colorScheme} ${id}: ${nodes[0].html}`);
    }
  }
  return findings;
}

/** The same on a desktop and on a phone, where nothing may be cut off or need scrolling sideways either. */
export async function findingsAtBothWidths(page: Page, name: string) {
  const desktop = page.viewportSize()!;
  const findings = await seriousFindings(page, name);
  findings.push(...(await cutOff(page)));
  await page.setViewportSize({ width: PHONE, height: 800 });
  findings.push(...(await seriousFindings(page, `${name}-narrow`)));
  findings.push(...(await cutOff(page)));
  await page.setViewportSize(desktop);
  return findings;
}

/** The parts of the page that do not show all that they hold. */
export function cutOff(page: Page): Promise<string[]> {
  return page.evaluate(`[...document.querySelectorAll('html, .card, .scroller, dialog, .review')]
    .filter((part) => part.scrollWidth > part.clientWidth + 1 || (part.matches('.review') && part.scrollHeight > part.clientHeight + 1))
    .map((part) => 'cut off at ' + innerWidth + ' px: ' + part.localName + '.' + part.className)`);
}

export function isOnScreen(locator: Locator): Promise<boolean> {
  return locator.evaluate((element: any) => {
    const { top, right, bottom, left } = element.getBoundingClientRect();
    const { innerWidth, innerHeight } = element.ownerDocument.defaultView;
    return top >= 0 && left >= 0 && right <= innerWidth && bottom <= innerHeight;
  });
}
