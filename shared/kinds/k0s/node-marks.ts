/**
 * A Node's labels and taints. A kubelet reads its flags for them only when it first registers, so later changes go
 * through the API. Slipway remembers which ones it has set, and removes no others.
 */
import * as z from 'zod';
import { KUBELET_ARGS, kubeletArgsOf, type InstallFlags } from './install-flags.ts';

/** Labels as `key=value`, and taints as `key=value:effect` or `key:effect`. */
export const marksSchema = z.object({ labels: z.array(z.string()), taints: z.array(z.string()) });
export type Marks = z.infer<typeof marksSchema>;

export interface MarkEdits {
  readonly add: Marks;
  readonly remove: Marks;
}

const CONTROL_PLANE_TAINT = 'node-role.kubernetes.io/control-plane:NoSchedule';
/** Older releases of k0s call the role `master`. */
const ROLE_TAINT = /^node-role\.kubernetes\.io\/(control-plane|master)[=:]/;
/** A taint that an agent takes off once the node is ready for pods, such as Cilium's. */
const STARTUP_TAINT = /^[^=:]*(not-?ready|uninitiali[sz]ed|unregistered|startup)/i;

const RESERVED_LABEL = /^([^/=]+\.)?(kubernetes|k8s)\.io\//;
const KUBELETS_OWN_LABEL =
  /^(([^/=]+\.)?(kubelet|node)\.kubernetes\.io\/|((topology|failure-domain\.beta|beta)\.)?kubernetes\.io\/(hostname|arch|os|region|zone|instance-type)=)/;

export function marksOf(flags: InstallFlags): Marks {
  const kubelet = kubeletArgsOf(flags);
  const isTainted = flags.get('--enable-worker') === 'true' && flags.get('--no-taints') !== 'true';
  const labels = itemsOf(flags.get('--labels'), kubelet.get('--node-labels'));
  const taints = itemsOf(flags.get('--taints'), kubelet.get('--register-with-taints'));
  return {
    labels: labels.map((label) => (label.includes('=') ? label : `${label}=`)),
    taints: [...taints.map((taint) => taint.replace('=:', ':')), ...(isTainted ? [CONTROL_PLANE_TAINT] : [])],
  };
}

/** Without labels such as `node-role.kubernetes.io/worker`: a kubelet that is given one refuses to start. */
export function withoutReservedLabels(flags: InstallFlags): Map<string, string> {
  const allowed = (list: string | undefined): string =>
    itemsOf(list)
      .filter((label) => !RESERVED_LABEL.test(label) || KUBELETS_OWN_LABEL.test(label))
      .join(',');
  const kubelet = flags.get(KUBELET_ARGS)?.replace(/--node-labels[= ](\S+)/g, (_whole, list: string) => {
    return allowed(list) && `--node-labels=${allowed(list)}`;
  });
  const kept = new Map([
    ...flags,
    ['--labels', allowed(flags.get('--labels'))],
    [KUBELET_ARGS, kubelet?.trim() ?? ''],
  ]);
  for (const name of ['--labels', KUBELET_ARGS]) if (kept.get(name) === '') kept.delete(name);
  return kept;
}

/** What takes a Node from `present` to `wanted`. `own` are those that Slipway has set on it. */
export function markEdits(present: Marks, own: Marks, wanted: Marks): MarkEdits {
  const isDropped = (sort: keyof Marks) => (mark: string) =>
    own[sort].some((other) => isSame(other, mark)) && !wanted[sort].some((other) => isSame(other, mark));
  const isMissing = (taint: string): boolean =>
    !present.taints.includes(taint) && !(isSetOnce(taint) && own.taints.includes(taint));
  return {
    add: {
      labels: wanted.labels.filter((label) => !present.labels.includes(label)),
      taints: wanted.taints.filter(isMissing),
    },
    remove: {
      labels: present.labels.filter(isDropped('labels')),
      taints: present.taints.filter(isDropped('taints')),
    },
  };
}

export function isEmpty({ add, remove }: MarkEdits): boolean {
  return [add, remove].every(({ labels, taints }) => labels.length + taints.length === 0);
}

/** Others may take it off again, and putting it back could evict every pod. */
export function isSetOnce(taint: string): boolean {
  return ROLE_TAINT.test(taint) || STARTUP_TAINT.test(taint);
}

/** A label's key, or a taint's key and effect: what kubectl removes it by. */
export function idOf(mark: string): string {
  return mark.replace(/=[^:]*/, '');
}

function isSame(one: string, other: string): boolean {
  return idOf(one) === idOf(other) || (ROLE_TAINT.test(one) && ROLE_TAINT.test(other));
}

function itemsOf(...lists: (string | undefined)[]): string[] {
  return lists.flatMap((list) => list?.split(',').map((item) => item.trim()) ?? []).filter(Boolean);
}
