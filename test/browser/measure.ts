/** Times the fleet page against `slipway serve` with 5,000 clusters: `npx tsx test/browser/measure.ts`. */
import { mkdtempSync, rmSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { createClients } from '../../infra/local/clients.ts';
import { Database } from '../../infra/local/database.ts';
import { findService, homeAt } from '../../infra/local/home.ts';
import { readTemplate } from '../../infra/local/template.ts';
import { PATHS } from '../../infra/paths.ts';
import { Clock } from '../../shared/model/clock.ts';
import { manifestSchema } from '../../shared/model/manifest.ts';
import { Clusters } from '../../shared/store/clusters.ts';
import { Documents } from '../../shared/store/documents.ts';
import { Table } from '../../shared/store/table.ts';
import { serve, slipway } from '../cli/process.ts';
import { launchChromium } from './chromium.ts';

const SIZE = 5000;
const home = homeAt(mkdtempSync(join(tmpdir(), 'slipway-dashboard-')));

/** One cluster is created in the sandbox, and the rest are copies of its records. */
async function seed() {
  const service = await serve(home.root, 100);
  await slipway(home.root, ['apply', '--yes', '-f', join(PATHS.examples, 'hopsworks', '1-create.yaml')]);
  await service.stop();

  const definition = readTemplate().table;
  const database = await Database.open(definition, home.table);
  const unused = () => Promise.reject(new Error('Only the table is open.'));
  const { dynamodb } = createClients(
    {
      dynamodb: (...call) => database.call(...call),
      sfn: unused,
      invoke: unused,
    },
    { isDirect: true },
  );
  const table = new Table(dynamodb, definition.TableName);
  const [clusters, documents] = [new Clusters(table, new Clock()), new Documents(table, new Clock())];
  const [model] = (await clusters.list(1)).items;
  const manifest = await documents.get(model.name, model.manifest!, manifestSchema);
  const outputs = await documents.get(model.name, model.outputs!, manifestSchema.shape.spec);
  const names = Array.from({ length: SIZE - 1 }, (_, index) => `copy-${index}`);
  await pLimit(16).map(names, async (name) =>
    clusters.save({
      ...model,
      name,
      revision: 0,
      agenda: undefined,
      manifest: await documents.put(name, { ...manifest, name }),
      outputs: await documents.put(name, outputs),
    }),
  );
  await database.close({ isClean: true });
}

/** An event, and the redraw and layout that follow from it. */
const redrawAfter = (act) =>
  `${act}; new Promise((resolve) => setTimeout(() => resolve(document.body.offsetHeight)))`;
const typing = (text) =>
  `Object.assign(document.querySelector('[type=search]'), { value: '${text}' }).dispatchEvent(new Event('input'))`;

async function measure(page) {
  const { url, token } = findService(home)!;
  await page.goto(url);
  await page.getByLabel('token').fill(token);
  // The page's own work is taken as CPU time, which a busy machine stretches far less than the clock's.
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  const cpu = async () =>
    (await devtools.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'TaskDuration')
      .value * 1000;
  const median = async (acts) => {
    const times: number[] = [];
    for (const act of acts) {
      const before = await cpu();
      await page.evaluate(redrawAfter(act));
      times.push((await cpu()) - before);
    }
    return times.sort((left, right) => left - right)[times.length >> 1];
  };

  const began = performance.now();
  await page.keyboard.press('Enter');
  await page.locator('tbody').waitFor();
  report('First rows', performance.now() - began);
  await page.locator('footer', { hasText: '5,000 clusters' }).waitFor();
  report('Whole fleet', performance.now() - began);
  report(
    'Keystroke, CPU',
    await median(Array.from({ length: 21 }, (_, index) => typing(index % 2 ? index : ''))),
  );
  report('Sort, CPU', await median(Array(11).fill("document.querySelector('th button').click()")));
}

function report(name, milliseconds) {
  console.log(`${name}: ${Math.round(milliseconds)} ms (load average ${loadavg()[0].toFixed(1)})`);
}

const browser = await launchChromium();
try {
  await seed();
  const service = await serve(home.root, 1);
  const page = await browser.newPage({ reducedMotion: 'reduce' });
  page.setDefaultTimeout(300_000);
  await measure(page).finally(() => service.stop());
} finally {
  await browser.close();
  rmSync(home.root, { recursive: true, force: true });
}
