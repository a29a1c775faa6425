/** An execution's input: a verb, the clusters that it is for, and its options, which are named as in the API. */
import * as z from 'zod';
import { attributionShape } from './attribution.ts';
import { nameSchema } from './fields.ts';
import { flagListParameters } from './flags.ts';
import type { Kinds } from './kind.ts';
import type { MachineName } from './phases.ts';
import { rolloutRequestSchema, versionSchema } from './rollout.ts';
import { waiversSchema } from './services.ts';
import { check, type Checked } from './validation.ts';

const flag = z.boolean().optional();
const id = z.string().min(1).max(80);
const digest = z.string().min(1).max(64);
const waive = waiversSchema.optional();
const one = { name: nameSchema };
const chosen = { name: nameSchema.optional(), selector: rolloutRequestSchema.shape.selector };
const many = { ...chosen, allow_empty: flag };
const manifest = z.record(z.string(), z.unknown());
const common = { idempotency_key: z.string().min(1).max(1000).optional(), ...attributionShape };
const urgent = { now: flag, supersede: flag };

function verb<const Verb extends string, Shape extends z.ZodRawShape>(
  action: Verb,
  shape: Shape,
): z.ZodObject<{ action: z.ZodLiteral<Verb> } & typeof common & Shape> {
  return z.strictObject({ action: z.literal(action), ...common, ...shape });
}

const { set, manifests, canary, order, wave, soak, max_failures: maxFailures } = rolloutRequestSchema.shape;
const strategy = {
  canary: canary.unwrap().optional(),
  order,
  wave: wave.unwrap().optional(),
  soak: soak.unwrap().optional(),
  max_failures: maxFailures.unwrap().optional(),
};

const ACTIONS = {
  apply: verb('apply', {
    ...many,
    manifest: manifest.optional(),
    digest: digest.optional(),
    replace: flag,
    retry: flag,
    ...urgent,
    waive,
  }),
  upgrade: verb('upgrade', { ...chosen, version: versionSchema, retry: flag, now: flag, waive, ...strategy }),
  import: verb('import', { name: many.name, manifest, id: z.string().min(1).max(500) }),
  delete: verb('delete', { ...many, ...urgent }),
  forget: verb('forget', many),
  stop: verb('stop', { ...many, ...urgent }),
  start: verb('start', many),
  backup: verb('backup', many),
  restore: verb('restore', { ...one, backup: id, ...urgent }),
  rotate: verb('rotate', { ...many, only: id.optional(), ...urgent }),
  rollback: verb('rollback', { ...many, restore_backup: flag, ...urgent }),
  retry: verb('retry', { ...many, operation: id.optional(), restore_backup: flag, now: flag, waive }),
  cancel: verb('cancel', many),
  approve: verb('approve', { ...one, digest }),
  reject: verb('reject', { ...one, digest: digest.optional() }),
  rollout: verb('rollout', {
    selector: many.selector,
    set,
    version: versionSchema.optional(),
    manifests,
    now: flag,
    waive,
    ...strategy,
  }),
  'resume-rollout': verb('resume-rollout', { id, skip_failed: flag }),
  'cancel-rollout': verb('cancel-rollout', { id }),
};

export type Verb = keyof typeof ACTIONS;
export type Action = z.infer<(typeof ACTIONS)[Verb]>;
/** An action as a program writes it. A kind's flags, such as `skip_hosts`, are lists beside the other options. */
export type ActionInput = z.input<(typeof ACTIONS)[Verb]> & { readonly [kindFlag: string]: unknown };
export type ActionOf<Some extends Verb> = Extract<Action, { action: Some }>;
export type ClusterAction = Exclude<Action, ActionOf<'rollout' | 'resume-rollout' | 'cancel-rollout'>>;

export const VERBS = Object.keys(ACTIONS) as Verb[];
const TAKE_KIND_FLAGS: readonly Verb[] = ['apply', 'upgrade', 'delete', 'restore', 'rollback', 'retry'];

/** Any machine takes any action. This one can run its operation itself, and so shows it in its own graph. */
export function machineFor({ action, ...fields }: Action): MachineName {
  if (action.endsWith('rollout') || (action === 'upgrade' && 'selector' in fields)) return 'rollout';
  if (action === 'upgrade' || action === 'rollback') return 'upgrade';
  if (action === 'delete' || action === 'forget') return 'delete';
  return action === 'import' ? 'create' : 'update';
}

/** The action without the fields that every action has. */
export function ownFieldsOf(action: Action): object {
  return Object.fromEntries(
    Object.entries(action).filter(([field]) => field !== 'action' && !(field in common)),
  );
}

/** Checks all but the manifests in it, which need their kinds loaded. */
export function checkAction(input: unknown, kinds: Kinds): Checked<Action> {
  const named = check(z.looseObject({ action: z.enum(VERBS) }), input);
  if (!named.valid) return named;
  const { action } = named.value;
  const flags = TAKE_KIND_FLAGS.includes(action) ? flagListParameters(kinds) : {};
  const schema = (ACTIONS[action] as z.ZodObject).extend(flags) as unknown as z.ZodType<Action>;
  const checked = check(schema, input);
  if (!checked.valid) return checked;
  const [message] = conflictsIn(checked.value, Object.keys(flags));
  return message === undefined ? checked : { valid: false, violations: [{ path: [], message }] };
}

function* conflictsIn(action: Action, kindFlags: string[]): Generator<string> {
  const has = (field: string): boolean => Reflect.get(action, field) !== undefined;
  if (action.action === 'rollout') {
    const checked = check(rolloutRequestSchema, ownFieldsOf(action));
    if (!checked.valid) yield* checked.violations.map(({ message }) => message);
    return;
  }
  if (action.action === 'reject' && !has('message')) yield 'needs a message that gives the reason';
  if (!('selector' in ACTIONS[action.action].shape)) return;

  if (!has('name') && !has('selector') && !has('manifest')) yield 'needs a name or a selector';
  const forOne = ['name', 'manifest', 'digest', 'operation', ...kindFlags];
  if (action.action === 'upgrade') forOne.push('retry');
  for (const field of has('selector') ? forOne : [])
    if (has(field)) yield `cannot have both selector and ${field}`;
  for (const field of has('selector') ? [] : [...Object.keys(strategy), 'allow_empty'])
    if (has(field)) yield `can have ${field} only with a selector`;
}
