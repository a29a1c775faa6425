import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { PATHS } from '../../infra/paths.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import type { FaultType } from '../../shared/model/faults.ts';
import type { FinalStatus, Operation, OperationType } from '../../shared/model/operation.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { Api } from '../api/client.ts';
import { localEndpoint } from '../api/endpoint.ts';
import type { LocalService } from '../local.ts';
import { renderOutcome } from '../render/operation.ts';
import { renderChange } from '../render/plan.ts';
import { indent, paint, scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { assertNoneRefused, startProposals } from './applying.ts';
import { combine } from './each.ts';
import { follow } from './follow.ts';
import { propose } from './proposing.ts';
import { read } from './reading.ts';

interface DemoStep {
  readonly title: string;
  readonly expected: `${OperationType} ${FinalStatus}`;
  /** The example that is applied, for all the kinds that have it at once. Without one, the clusters are deleted. */
  readonly example?: string;
  readonly fault?: FaultType;
}

const STEPS: readonly DemoStep[] = [
  {
    title: 'Create a cluster from a manifest',
    expected: 'create succeeded',
    example: '1-create.yaml',
  },
  {
    title: 'Change it: only the difference is carried out',
    expected: 'update succeeded',
    example: '2-change.yaml',
  },
  {
    title: 'Upgrade it: the new version counts once it is seen healthy',
    expected: 'upgrade succeeded',
    example: '3-upgrade.yaml',
  },
  {
    title: 'Upgrade again, with the vendor told to fail: Slipway rolls back',
    expected: 'upgrade rolled-back',
    example: '4-failed-upgrade.yaml',
    fault: 'fail-upgrade',
  },
  {
    title:
      'Upgrade to a version that the vendor calls healthy, and that breaks the application: a check rolls it back',
    expected: 'upgrade rolled-back',
    example: '5-broken-application.yaml',
    fault: 'break-application',
  },
  { title: 'Delete it', expected: 'delete succeeded' },
];

/** Takes the examples through their whole life, and throws at the first outcome that is not as promised. */
export async function runDemo(service: LocalService): Promise<Operation[]> {
  const withExamples = Object.entries(service.simulators).filter(([kind]) =>
    existsSync(join(PATHS.examples, kind)),
  );
  if (withExamples.length === 0)
    throw new SlipwayError('internal', `There are no examples in ${PATHS.examples}.`);
  const api = new Api(async () => localEndpoint(service));

  const history: Operation[] = [];
  for (const [index, { title, expected, example, fault }] of STEPS.entries()) {
    printProgress(`\n${paint(['bold', 'cyan'], `${index + 1}/${STEPS.length}  ${title}`)}`);
    const having = withExamples.filter(([kind]) => existsSync(join(PATHS.examples, kind, example ?? '')));
    if (fault) for (const [, { faults }] of having) faults.arm({ type: fault });
    const kinds = having.map(([kind]) => kind);
    const started = await (example ? applyExamples(api, kinds, example) : deleteClusters(api));
    const operations = await follow(api, started);
    printProgress(scrub(operations).map(renderOutcome).join('\n'));

    const unexpected = operations.find(({ type, status }) => `${type} ${status}` !== expected);
    if (unexpected) throw wentWrong(`${unexpected.cluster} should have ended as "${expected}"`);
    history.push(...operations);
  }

  const leftovers = withExamples.flatMap(([, simulator]) => simulator.clusters()).map(({ name }) => name);
  if (leftovers.length > 0) throw wentWrong(`the simulated vendor still holds ${leftovers.join(', ')}`);
  return history;
}

async function applyExamples(api: Api, kinds: readonly string[], name: string): Promise<Operation[]> {
  const files = kinds.map((kind) => join(PATHS.examples, kind, name));
  printCommand(`apply ${files.map((file) => `-f ${relative(PATHS.root, file)}`).join(' ')}`);

  const { proposals, errors } = await propose(api, (await read({ file: files })).entries, {});
  if (errors[0]) throw errors[0];
  const plans = scrub(proposals.map(({ plan }) => plan));
  assertNoneRefused(plans);
  // A create's diff is its whole manifest.
  const changes = plans.flatMap((plan) => (plan.type === 'create' ? [] : plan.changes));
  for (const change of changes) printProgress(indent(renderChange(change)));

  const { results, failures } = await startProposals(api, proposals);
  if (failures.length > 0) throw combine(failures, 'could not be applied');
  return results;
}

async function deleteClusters(api: Api): Promise<Operation[]> {
  const clusters = await api.list(ROUTES.listClusters, {});
  for (const { name } of clusters) printCommand(`delete ${name}`);
  return Promise.all(clusters.map(({ name }) => api.call(ROUTES.delete, { name })));
}

function printCommand(command: string): void {
  printProgress(paint('dim', `$ slipway ${command}`));
}

function wentWrong(what: string): SlipwayError {
  return new SlipwayError('internal', `The demo went wrong: ${what}. This is a bug in Slipway.`);
}
