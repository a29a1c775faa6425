/** The API versions that Kubernetes has removed, or has marked for removal. Releases are minor versions. */
import type { Scan } from '../rule.ts';

export interface RemovedApi {
  readonly removedIn: number;
  readonly apiVersion: string;
  readonly kind: string;
  readonly resource: string;
  /** The `apiVersion` to use instead, if there is one. */
  readonly successor: string | undefined;
}

type Row = [removedIn: number, apiVersion: string, kinds: string[], successor: string | undefined];

const FLOW_CONTROL = ['FlowSchema', 'PriorityLevelConfiguration'];

/** From 1.33 on, these are off by default, and the releases come from the lifecycle markers in `k8s.io/api`. */
const ROWS: Row[] = [
  [25, 'batch/v1beta1', ['CronJob'], 'v1'],
  [25, 'discovery.k8s.io/v1beta1', ['EndpointSlice'], 'v1'],
  [25, 'events.k8s.io/v1beta1', ['Event'], 'v1'],
  [25, 'node.k8s.io/v1beta1', ['RuntimeClass'], 'v1'],
  [25, 'policy/v1beta1', ['PodDisruptionBudget'], 'v1'],
  [25, 'policy/v1beta1', ['PodSecurityPolicy'], undefined],
  [25, 'autoscaling/v2beta1', ['HorizontalPodAutoscaler'], 'v2'],
  [26, 'autoscaling/v2beta2', ['HorizontalPodAutoscaler'], 'v2'],
  [26, 'flowcontrol.apiserver.k8s.io/v1beta1', FLOW_CONTROL, 'v1'],
  [27, 'storage.k8s.io/v1beta1', ['CSIStorageCapacity'], 'v1'],
  [29, 'flowcontrol.apiserver.k8s.io/v1beta2', FLOW_CONTROL, 'v1'],
  [32, 'flowcontrol.apiserver.k8s.io/v1beta3', FLOW_CONTROL, 'v1'],
  [33, 'authentication.k8s.io/v1beta1', ['SelfSubjectReview'], 'v1'],
  [
    34,
    'admissionregistration.k8s.io/v1beta1',
    ['ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding'],
    'v1',
  ],
  [37, 'networking.k8s.io/v1beta1', ['IPAddress', 'ServiceCIDR'], 'v1'],
  [37, 'storage.k8s.io/v1beta1', ['VolumeAttributesClass'], 'v1'],
  [
    38,
    'resource.k8s.io/v1beta1',
    ['DeviceClass', 'ResourceClaim', 'ResourceClaimTemplate', 'ResourceSlice'],
    'v1',
  ],
];

/** The releases whose removals are all above. The table has none of 1.22 or before, and 1.23 and 1.24 made none. */
const KNOWN = { first: 23, last: 38 };

export const REMOVED_APIS: readonly RemovedApi[] = ROWS.flatMap(([removedIn, apiVersion, kinds, successor]) =>
  kinds.map((kind) => ({
    removedIn,
    apiVersion,
    kind,
    resource: `${kind.toLowerCase().replace(/y$/, 'ie').replace(/ss$/, 'sse')}s`,
    successor: successor && apiVersion.replace(/[^/]+$/, successor),
  })),
);

/** 34 for `1.34` or `v1.34.2+k0s.0`. */
export function minorOf(version: string | undefined): number | undefined {
  const minor = /^v?1\.(\d+)/.exec(version ?? '')?.[1];
  return minor === undefined ? undefined : Number(minor);
}

/** Whether the upgrade reaches a release. If the cluster's version is unknown, it is taken to. */
export function crosses({ from, to }: Pick<Scan, 'from' | 'to'>, release: number): boolean {
  return to !== undefined && (from ?? 0) < release && release <= to;
}

export function removedBy(scan: Pick<Scan, 'from' | 'to'>): RemovedApi[] {
  return REMOVED_APIS.filter(({ removedIn }) => crosses(scan, removedIn));
}

export function noteUnknownReleases({ from, to, sources }: Scan): void {
  if (to === undefined || (from !== undefined && from >= to)) return;
  if (to <= KNOWN.last && (from === undefined || from + 1 >= KNOWN.first)) return;
  const reason = `Slipway knows only those of Kubernetes 1.${KNOWN.first} to 1.${KNOWN.last}. Read the release notes of the others.`;
  sources.skip('removed APIs', reason);
}

/** `use batch/v1`, to follow a subject. */
export function replacementOf({ successor, kind }: RemovedApi): string {
  return successor ? `use ${successor}` : `do without ${kind}, which has no successor`;
}
