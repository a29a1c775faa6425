import { Argument } from 'commander';
import * as z from 'zod';
import { SlipwayError } from '../../shared/model/errors.ts';
import { FAULT_DESCRIPTIONS, faultSchema } from '../../shared/model/faults.ts';
import { OUTSIDE_ACTIONS } from '../../shared/model/simulator.ts';
import type { CommandDefinition } from '../context.ts';
import { columns, count, indent, oneLine, paint, table } from '../render/text.ts';
import { KIND, numberOption } from './options.ts';

type Fault = z.infer<typeof faultSchema>;

const CALLS_SHOWN = 15;

const ACTIONS = { ...OUTSIDE_ACTIONS, delete: 'Delete it at once.' };

const truthSchema = z.object({ version: z.string().optional(), condition: z.string() });
const simulationSchema = z.object({
  clusters: z.array(z.object({ id: z.string(), name: z.string(), truth: truthSchema.optional() })),
  faults: z.array(faultSchema),
  calls: z.array(z.looseObject({ summary: z.string(), mutating: z.boolean(), rejected: z.boolean() })),
});
const actedSchema = z.object({ id: z.string(), name: z.string(), message: z.string() });

/** Only a local service that was started with `--sandbox` has these. */
const SANDBOX_ROUTES = {
  show: { method: 'GET', path: '/sandbox/{kind}', response: simulationSchema },
  arm: { method: 'POST', path: '/sandbox/{kind}/faults', response: simulationSchema.pick({ faults: true }) },
  act: { method: 'POST', path: '/sandbox/{kind}/actions', response: actedSchema },
} as const;

const show: CommandDefinition = {
  description: 'Show what a simulated vendor holds, and the calls that it received',
  takes: () => [KIND],
  async run(context, kind: string) {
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
  },
};

const fault: CommandDefinition = {
  description: 'Make a simulated vendor misbehave',
  takes: () => [
    KIND,
    new Argument('<type>', 'the fault').choices(Object.keys(FAULT_DESCRIPTIONS)),
    numberOption('--times <n>', 'how often it strikes', faultSchema.shape.times),
    numberOption('--after <n>', 'how many times to skip the fault first', faultSchema.shape.after),
    numberOption('--seconds <n>', 'how long it lasts, if it does', faultSchema.shape.seconds),
    numberOption(
      '--status <code>',
      'the HTTP status of a foreign-page; 200 if not given',
      faultSchema.shape.status.unwrap(),
    ),
  ],
  configure: (command) =>
    command.addHelpText('after', () => `\nFaults:\n${indent(columns(Object.entries(FAULT_DESCRIPTIONS)))}`),
  async run(context, kind: string, type: string, options: Omit<Fault, 'type'>) {
    if (options.status !== undefined && type !== 'foreign-page')
      throw new SlipwayError('invalid', 'Only the fault foreign-page takes --status.');
    const armed = await context.api.call(SANDBOX_ROUTES.arm, { kind, body: { type, ...options } });
    context.print(
      armed,
      ({ faults }) => `Armed ${type} in the ${kind} simulation.\n\n${renderFaults(faults)}`,
    );
  },
};

export const sandbox: CommandDefinition = {
  description: "Inspect the simulated vendors, make them misbehave, or act behind Slipway's back",
  subcommands: {
    show,
    fault,
    ...Object.fromEntries(
      Object.entries(ACTIONS).map(([verb, effect]) => [verb, actionCommand(verb, effect)]),
    ),
  },
};

function actionCommand(verb: string, effect: string): CommandDefinition {
  return {
    description: `Act on a cluster behind Slipway's back. ${effect.replace(/\.$/, '')}`,
    takes: () => [
      KIND,
      new Argument('<cluster>', 'its name or id at the vendor, from `slipway sandbox show KIND`'),
    ],
    async run(context, kind: string, cluster: string) {
      const acted = await context.api.call(SANDBOX_ROUTES.act, { kind, body: { action: verb, cluster } });
      context.print(
        acted,
        ({ name, message }) =>
          `${paint('bold', name)}, in the ${kind} simulation: ${message}\nSlipway finds out at its next check.`,
      );
    },
  };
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
