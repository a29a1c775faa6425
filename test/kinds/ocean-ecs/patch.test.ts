/** `held` has members that the manifest leaves to Spot, and some that Slipway has never heard of. */
import { expect, it } from 'vitest';
import { patchBetween } from '../../../shared/kinds/ocean-ecs/planning/requests.ts';

const disk = (ebs: object) => ({ blockDeviceMappings: [{ deviceName: '/dev/xvda', ebs }] });
const GP3 = { volumeType: 'gp3', volumeSize: 30 };
const UNMANAGED = { encrypted: true, novelty: 0 };

it('keeps the rest of a disk when its list is sent again', () => {
  const held = disk({ ...GP3, ...UNMANAGED, iops: 4000, snapshotId: 'snap-1' });
  expect(
    patchBetween(disk({ ...GP3, snapshotId: 'snap-1' }), disk({ ...GP3, volumeSize: 50 }), held),
  ).toEqual(disk({ ...GP3, ...UNMANAGED, iops: 4000, volumeSize: 50 }));
});

it("drops only Spot's tuning when the type of a volume changes", () => {
  const held = disk({ ...GP3, ...UNMANAGED, iops: 3000, throughput: 125 });
  const gp2 = { ...GP3, volumeType: 'gp2' };
  expect(patchBetween(disk(GP3), disk(gp2), held)).toEqual(disk({ ...gp2, ...UNMANAGED }));
});

it('keeps the parameters of a scheduled task', () => {
  const task = { cronExpression: '0 3 * * 1', isEnabled: true };
  const parameters = { clusterRoll: { batchSizePercentage: 10 } };
  const [from, to] = [{ tasks: [task] }, { tasks: [{ ...task, isEnabled: false }] }];
  expect(patchBetween(from, to, { tasks: [{ ...task, parameters }] })).toEqual({
    tasks: [{ ...task, isEnabled: false, parameters }],
  });
});

it("clears only the manifest's members of a block that holds others", () => {
  const from = { resourceLimits: { maxVCpu: 100 } };
  expect(patchBetween(from, {}, from)).toEqual({ resourceLimits: null });
  expect(patchBetween(from, {}, { resourceLimits: { maxVCpu: 100, maxMemoryGib: 400 } })).toEqual({
    resourceLimits: { maxVCpu: null },
  });
});

it('keeps the parameters of a task that moves to another time, and gives them to no new one', () => {
  const at = (cronExpression: string) => ({ cronExpression, isEnabled: true });
  const parameters = { clusterRoll: { batchSizePercentage: 5 } };
  const patchTo = (...tasks: object[]) =>
    patchBetween({ tasks: [at('0 3 * * 1')] }, { tasks }, { tasks: [{ ...at('0 3 * * 1'), parameters }] })
      .tasks;
  expect(patchTo(at('0 4 * * 1'))).toEqual([{ ...at('0 4 * * 1'), parameters }]);
  expect(patchTo(at('0 4 * * 1'), at('0 3 * * 1'))).toEqual([
    at('0 4 * * 1'),
    { ...at('0 3 * * 1'), parameters },
  ]);
});
