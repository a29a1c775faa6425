import { Argument, type Command } from 'commander';
import * as z from 'zod';
import { SlipwayError } from '../../shared/model/errors.ts';
import { action, type Context } from '../context.ts';
import { FAULT_DESCRIPTIONS, faultSchema, OUTSIDE_ACTIONS } from '../local.ts';
import { columns, count, indent, oneLine, paint, table } from '../render/text.ts';
import { nameArgument, numberMeeting } from './options.ts';

type Fault = z.infer<typeof faultSchema>;

const CALLS_SHOWN = 15;

const ACTIONS = { ...OUTSIDE_ACTIONS, delete: 'Delete it at once.' };

const truthSchema = z.object({ version: z.string().optional(), condition: z.string() });
const simulationSchema = z.object({
  clusters: z.array(z.object({ id: z.string(), name: z.string(), truth: truthSchema.optional() })),
  faults: z.array(faultSchema),
  calls: z.array(z.looseObject({ summary: z.string(), mutating: z.boolean(), rejected: z.boolean() })),
});

/** Only a local service that was started with `--sandbox` has these. */
const SANDBOX_ROUTES = {
  show: { method: 'GET', path: '/sandbox/{kind}', query: z.object({}), response: simulationSchema },
  arm: {
    method: 'POST',
    path: '/sandbox/{kind}/faults',
    query: z.object({}),
    response: simulationSchema.pick({ faults: true }),
  },
  act: {
    method: 'POST',
    path: '/sandbox/{kind}/actions',
    query: z.object({}),
    response: z.object({ id: z.string(), name: z.string(), message: z.string() }),
  },
} as const;

export function addSandbox(program: Command): void {
  const { times, after, seconds, status } = faultSchema.shape;
  const sandbox = program
    .command('sandbox')
    .description("Inspect the simulated vendors, make them misbehave, or act behind Slipway's back");
  sandbox
    .command('show')
    .description('Show what a simulated vendor holds, and the calls that it received')
    .addArgument(nameArgument('the kind of cluster', '<kind>'))
    .action(action(show));
  sandbox
    .command('fault')
    .description('Make a simulated vendor misbehave')
    .addArgument(nameArgument('the kind of cluster', '<kind>'))
    .addArgument(new Argument('<type>', 'the fault').choices(Object.keys(FAULT_DESCRIPTIONS)))
    .option('--times <n>', 'how often it strikes', numberMeeting(times), times.parse(undefined))
    .option(
      '--after <n>',
      'how many times to skip the fault first',
      numberMeeting(after),
      after.parse(undefined),
    )
    .option(
      '--seconds <n>',
      'how long it lasts, if it does',
      numberMeeting(seconds),
      seconds.parse(undefined),
    )
    .option(
      '--status <code>',
      'the HTTP status of a foreign-page; 200 if not given',
      numberMeeting(status.unwrap()),
    )
    .addHelpText('after', () => `\nFaults:\n${indent(columns(Object.entries(FAULT_DESCRIPTIONS)))}`)
    .action(action(arm));
  for (const [verb, description] of Object.entries(ACTIONS)) {
    sandbox
      .command(verb)
      .description(`Act on a cluster behind Slipway's back. ${description.replace(/\.$/, '')}`)
      .addArgument(nameArgument('the kind of cluster', '<kind>'))
      .argument('<cluster>', 'its name or id at the vendor, from `slipway sandbox show KIND`')
      .action(action((context, kind: string, cluster: string) => act(context, kind, cluster, verb)));
  }
}

async function act(context: Context, kind: string, cluster: string, verb: string): Promise<void> {
  const acted = await context.api.call(SANDBOX_ROUTES.act, { kind, body: { action: verb, cluster } });
  context.print(
    acted,
    ({ name, message }) =>
      `${paint('bold', name)}, in the ${kind} simulation: ${message}\nSlipway finds out at its next check.`,
  );
}

async function show(context: Context, kind: string): Promise<void> {
  context.print(await context.api.call(SANDBOX_ROUTES.show, { kind }), ({ clusters, faults, calls }) => {
    const held = clusters.map(({ name, id, truth }) => [
      name,
      id,
      oneLine(truth?.version ?? ''),
      truth?.condition ?? '',
    ]);
    const recent = calls.slice(-CALLS_SHOWN);
    return [
      `${paint('bold', kind)} ${paint('yellow', '(a simulation)')}`,
      held.length === 0 ? 'It holds no cluster.' : table(['CLUSTER', 'ID', 'VERSION', 'CONDITION'], held),
      renderFaults(faults),
      table(
        [`LAST ${count(recent.length, 'call').toUpperCase()}`],
        recent.map(({ summary, rejected }) => [summary, rejected ? paint('red', 'rejected') : '']),
      ),
    ].join('\n\n');
  });
}

async function arm(
  context: Context,
  kind: string,
  type: string,
  options: Omit<Fault, 'type'>,
): Promise<void> {
  if (options.status !== undefined && type !== 'foreign-page')
    throw new SlipwayError('invalid', 'Only the fault foreign-page takes --status.');
  const armed = await context.api.call(SANDBOX_ROUTES.arm, { kind, body: { type, ...options } });
  context.print(armed, ({ faults }) => `Armed ${type} in the ${kind} simulation.\n\n${renderFaults(faults)}`);
}

function renderFaults(faults: readonly Fault[]): string {
  if (faults.length === 0) return 'No fault is armed.';
  return table(
    ['FAULT', 'TIMES', 'AFTER', 'SECONDS', 'STATUS'],
    faults.map(({ type, times, after, seconds, status }) =>
      [type, times, after, seconds, status ?? ''].map(String),
    ),
  );
}
