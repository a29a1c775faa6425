import { Argument, type Command } from 'commander';
import * as z from 'zod';
import { action, type Context } from '../context.ts';
import { FAULT_DESCRIPTIONS, faultSchema } from '../local.ts';
import { columns, count, indent, paint, table } from '../render/text.ts';
import { nameArgument, numberMeeting } from './options.ts';

type Fault = z.infer<typeof faultSchema>;

const CALLS_SHOWN = 15;

const simulationSchema = z.object({
  clusters: z.array(z.object({ id: z.string(), name: z.string() })),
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
} as const;

export function addSandbox(program: Command): void {
  const { times, after, seconds } = faultSchema.shape;
  const sandbox = program
    .command('sandbox')
    .description('Inspect the simulated vendors, or make them misbehave');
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
      'how many occasions to let pass first',
      numberMeeting(after),
      after.parse(undefined),
    )
    .option(
      '--seconds <n>',
      'how long it lasts, if it does',
      numberMeeting(seconds),
      seconds.parse(undefined),
    )
    .addHelpText('after', () => `\nFaults:\n${indent(columns(Object.entries(FAULT_DESCRIPTIONS)))}`)
    .action(action(arm));
}

async function show(context: Context, kind: string): Promise<void> {
  context.print(await context.api.call(SANDBOX_ROUTES.show, { kind }), ({ clusters, faults, calls }) => {
    const held = clusters.map(({ name, id }) => [name, id]);
    const recent = calls.slice(-CALLS_SHOWN);
    return [
      `${paint('bold', kind)} ${paint('yellow', '(a simulation)')}`,
      held.length === 0 ? 'It holds no cluster.' : table(['CLUSTER', 'ID'], held),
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
  const armed = await context.api.call(SANDBOX_ROUTES.arm, { kind, body: { type, ...options } });
  context.print(armed, ({ faults }) => `Armed ${type} in the ${kind} simulation.\n\n${renderFaults(faults)}`);
}

function renderFaults(faults: readonly Fault[]): string {
  if (faults.length === 0) return 'No fault is armed.';
  return table(
    ['FAULT', 'TIMES', 'AFTER', 'SECONDS'],
    faults.map(({ type, times, after, seconds }) => [type, times, after, seconds].map(String)),
  );
}
