import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { stageOf, transition, TRANSITIONS } from '../../shared/engine/workflow/transition.ts';
import { openOperationSchema } from '../../shared/store/open-operation.ts';
import { blankRecord, clusterRecordSchema, operationRecordSchema } from '../../shared/store/records.ts';

const [OLD, NEW] = ['{"version":1}', '{"version":2}'];
const READY = { ...blankRecord('edge'), state: 'ready', manifest: OLD, marker: 'op-0', vendorId: 'c-1' };
const request = {
  id: 'op-1',
  cluster: 'edge',
  createdAt: 1,
  manifest: NEW,
  requestedBy: 'alice',
  origin: { via: 'person' },
};
const proposal = { type: 'upgrade', plan: '{}' };
const steps = [{ phase: 'upgrade' }];
const goal = { desired: NEW, previous: OLD, upgrade: { target: 't', stage: 'planned' } };
const failure = { cause: 'error', message: 'It broke.' };
const intent = { sendBy: 10, settledAt: 100 };

/** One of each event, as an upgrade of one step would raise it. */
const PAYLOADS = {
  submitted: { request, operation: 'upgrade' },
  cancelRequested: { by: 'bob' },
  withdrawn: { by: 'bob' },
  approved: { by: 'bob', digest: 'd' },
  rejected: { by: 'bob', message: 'No' },
  hurried: { by: 'bob' },
  superseded: { by: 'bob', successor: 'op-2' },
  setAside: {},
  decidedAside: { decision: { type: 'approved', by: 'bob', digest: 'd' } },
  windowOpened: {},
  refused: { proposal, failure },
  held: { proposal, waiting: { for: 'approval', digest: 'd' } },
  planned: { proposal, steps, goal, power: 'running' },
  accepted: { proposal, desired: NEW, power: 'running' },
  dropped: { deletesVault: false },
  rollbackRequested: { proposal: { ...proposal, type: 'rollback' }, goal: { desired: OLD, previous: NEW } },
  taskStarted: {},
  progressed: { progress: { progress: 'Half way.' } },
  stillWaiting: {},
  failed: { failure },
  downtimeEnded: { seconds: 5, milliseconds: 5000 },
  driverStateSaved: { saved: { memory: '{"id":"c-1"}' } },
  sending: { intent, isFirst: true },
  stepsPolled: { batch: [{ since: 1, startedAt: 1 }], changed: true },
  batchDone: { steps },
  upgradeBegun: {},
  windowMissed: {},
  replanned: { plan: '{}', steps, batch: [], reported: 0 },
  gatePassed: { steps, deletesVault: false },
  committed: { manifest: NEW, steps },
  settled: { skipped: 0, stepCount: 1, wasRead: true },
  rollbackChosen: {},
  rollbackPlanned: { plan: '{}', steps: [{ phase: 'rollback' }] },
  stopped: { situation: { rollback: 'possible' } },
  executionFull: {},
  executionLost: { resumes: 1 },
  executionAborted: { resumes: 1 },
  abandoned: { failure },
  unlocked: { origin: { via: 'person' } },
  observed: { outputs: '{}', runningVersion: '2', health: { status: 'healthy' } },
  notFound: { vendor: 'Toy', isConfirmed: true },
  pollFailed: { reason: 'No route.' },
  reappeared: {},
};

const step = (record, type): any => transition(record, { type, ...PAYLOADS[type], at: 1000 });
const after = (...types) => types.reduce(step, READY);
const stored = (value) => JSON.parse(JSON.stringify(value));

const RUNNING = ['submitted', 'planned'];
const STARTED = [...RUNNING, 'sending', 'stepsPolled', 'upgradeBegun'];
const AT_GATE = [...STARTED, 'batchDone'];

/** Each phase's work raises only its own events, and a rollback needs an upgrade to take back. */
function isRaisedAt({ open, aside }, type) {
  if (type === 'decidedAside') return aside?.waiting !== undefined;
  // Only work that need not wait is let past a waiting change.
  if (type === 'held') return !aside;
  const phases = {
    gatePassed: ['gate', 'verify', 'rollback-gate'],
    committed: ['commit'],
    rollbackPlanned: ['plan-rollback'],
    ...Object.fromEntries(
      ['sending', 'stepsPolled', 'batchDone', 'replanned'].map((each) => [each, ['upgrade', 'rollback']]),
    ),
  };
  if (type === 'rollbackChosen') return open.upgrade && !open.rollingBack;
  return phases[type]?.includes(open.phase) ?? true;
}

describe('transition', () => {
  it('takes an upgrade through its phases, and stores the version at the commit', () => {
    let record: any = READY;
    const seen = [...AT_GATE, 'gatePassed', 'committed', 'gatePassed', 'unlocked'].map((type) => {
      record = step(record, type);
      return `${record.open?.phase ?? 'idle'} ${JSON.parse(record.manifest).version}`;
    });
    expect([...new Set(seen)]).toEqual([
      'plan 1',
      'upgrade 1',
      'gate 1',
      'commit 1',
      'verify 2',
      'finish 2',
      'idle 2',
    ]);
    expect(record).toMatchObject({ state: 'ready', generation: 1, lastOperation: 'op-1' });
  });

  it('throws on an event that cannot happen at the stage', () => {
    expect(() => after('submitted', 'submitted')).toThrow(
      'edge is planning, where "submitted" cannot happen.',
    );
    expect(() => after('submitted', 'held', 'planned')).toThrow('edge is waiting');
    expect(() => after(...RUNNING, 'unlocked')).toThrow('edge is running');
  });

  it('leaves its input alone, and gives only records that are read back whole', () => {
    const raised = new Set();
    const walk = (start, choices: number[]) => {
      let record = after(...start);
      for (const choice of choices) {
        const possible = Object.keys(TRANSITIONS).filter(
          (type) => TRANSITIONS[type].from.includes(stageOf(record)) && isRaisedAt(record, type),
        );
        const type = possible[choice % possible.length];
        const before = structuredClone(record);
        const next = step(record, type);
        expect(record).toEqual(before);
        expect(clusterRecordSchema.parse(stored(next)), type).toEqual(stored(next));
        expect(next.epoch).toBeGreaterThanOrEqual(record.epoch);
        raised.add(type);
        record = next;
      }
    };
    const starts = fc.constantFrom([], AT_GATE, [...AT_GATE, 'gatePassed'], ['submitted', 'held']);
    const choices = fc.array(fc.noBias(fc.nat()), { minLength: 30, maxLength: 30 });
    fc.assert(fc.property(starts, choices, walk), { seed: 12, numRuns: 150 });
    expect(Object.keys(TRANSITIONS).filter((type) => !raised.has(type))).toEqual([]);
  });
});

describe('a cancel', () => {
  it.each(['held', 'planned', 'accepted', 'dropped', 'rollbackRequested'])(
    'during planning wins over "%s"',
    (type) => {
      const { open, manifest } = after('submitted', 'cancelRequested', type);
      expect(open).toMatchObject({ phase: 'settle', changed: false, failure: { cause: 'cancel' } });
      expect(manifest).toBe(OLD);
    },
  );

  it('stays in the name of the first to cancel', () => {
    const cancelled = after('submitted', 'cancelRequested');
    const again = transition(cancelled, { type: 'cancelRequested', by: 'rollout:ro-1', at: 1001 });
    expect(again.open?.cancelledBy).toBe('bob');
  });

  it('keeps a call that was about to be sent from being sent', () => {
    expect(after(...RUNNING, 'sending').open.intent).toEqual(intent);
    expect(after(...RUNNING, 'cancelRequested', 'sending').open.intent).toBeUndefined();
  });

  it("wins over the upgrade's gate, but not over its commit", () => {
    expect(after(...AT_GATE, 'cancelRequested', 'gatePassed').open.phase).toBe('settle');
    const committed = after(...AT_GATE, 'gatePassed', 'cancelRequested', 'taskStarted', 'committed');
    expect(committed).toMatchObject({ manifest: NEW, open: { phase: 'verify' } });
  });

  it('does not stop the rollback that it led to', () => {
    const settled = [...AT_GATE, 'cancelRequested', 'taskStarted', 'settled', 'rollbackChosen'];
    expect(after(...settled, 'taskStarted', 'stillWaiting').open.phase).toBe('plan-rollback');
  });
});

describe('the stored operation', () => {
  it.each([
    ['running with no goal', { ...after(...RUNNING).open, desired: undefined }],
    ['settling with no failure', { ...after(...RUNNING, 'failed').open, failure: undefined }],
    ['finished with no outcome', { ...after('submitted', 'accepted').open, ending: undefined }],
    ['being planned with steps under way', { ...after('submitted').open, batch: [{ since: 1 }] }],
    ['in a rollback phase, going forward', { ...after(...RUNNING).open, phase: 'rollback' }],
  ])('cannot be %s', (_name, open) => {
    expect(openOperationSchema.safeParse(open).success).toBe(false);
  });
});

describe('who asked', () => {
  const originOf = (fields) =>
    operationRecordSchema.parse({ ...request, request: { verb: 'apply' }, origin: undefined, ...fields })
      .origin;

  it.each([
    ['schedule:expiry', { via: 'schedule', policy: 'expiry' }],
    ['rollout:ro-1', { via: 'rollout', rollout: 'ro-1' }],
    ['execution:update:by-hand', { via: 'person' }],
    ['arn:aws:iam::123456789012:user/alice', { via: 'person' }],
  ])('is read from the name %s in a request that has only that', (requestedBy, origin) => {
    expect(originOf({ requestedBy })).toEqual(origin);
  });

  it('is never read from the name otherwise', () => {
    expect(originOf({ requestedBy: 'schedule:expiry', origin: { via: 'person' } })).toEqual({
      via: 'person',
    });
  });
});
