/** Admission webhooks that stand between a node and what it needs in order to come back. */
import * as z from 'zod';
import { maybeList } from '../../sdk/response-fields.ts';
import { clientConfigSchema, identitySchema, maybeObject } from './fields.ts';
import { selectorSchema, selects, type LabelSelector, type Labels } from './labels.ts';
import { qualified, type Problem, type Scan } from './rule.ts';

/** A longer wait uses up the time in which a kubelet or a controller must renew its lease. */
const LONGEST_TIMEOUT_SECONDS = 15;
/** Kubernetes gives every namespace this label, so a selector of it needs no lookup. */
const NAME_LABEL = 'kubernetes.io/metadata.name';

const CONFIGURATIONS = [
  { type: 'mutating', kind: 'MutatingWebhookConfiguration' },
  { type: 'validating', kind: 'ValidatingWebhookConfiguration' },
] as const;

interface Target {
  readonly title: string;
  readonly group: string;
  readonly resource: 'nodes' | 'pods' | 'leases';
  /** The empty one is the resource itself. */
  readonly subresources: readonly string[];
  readonly operations: readonly string[];
  readonly namespace?: string;
}

const WRITES = ['CREATE', 'UPDATE'];
const TARGETS: readonly Target[] = [
  { title: 'nodes', group: '', resource: 'nodes', subresources: ['', 'status'], operations: WRITES },
  {
    title: 'pods in kube-system',
    group: '',
    resource: 'pods',
    subresources: ['', 'status', 'binding', 'eviction'],
    operations: [...WRITES, 'DELETE'],
    namespace: 'kube-system',
  },
  ...['kube-system', 'kube-node-lease'].map((namespace): Target => ({
    title: `leases in ${namespace}`,
    group: 'coordination.k8s.io',
    resource: 'leases',
    subresources: [''],
    operations: WRITES,
    namespace,
  })),
];

const names = maybeList(z.string());
const ruleSchema = z.object({
  apiGroups: names,
  apiVersions: names,
  resources: names,
  operations: names,
  scope: z.string().default('*'),
});

const webhookSchema = z.object({
  name: z.string(),
  clientConfig: clientConfigSchema,
  rules: maybeList(ruleSchema),
  failurePolicy: z.string().default('Fail'),
  timeoutSeconds: z.int().default(10),
  namespaceSelector: maybeObject(selectorSchema),
  objectSelector: maybeObject(selectorSchema),
  matchConditions: maybeList(z.object({})),
});
type Webhook = z.infer<typeof webhookSchema>;

const configurationSchema = z.object({ metadata: identitySchema, webhooks: maybeList(webhookSchema) });

/** Undefined if it is not known. */
type Answer = boolean | undefined;

export async function findBlockingWebhooks(scan: Scan): Promise<Problem[]> {
  const byType = CONFIGURATIONS.map(async ({ type, kind }) => {
    const path = `apis/admissionregistration.k8s.io/v1/${kind.toLowerCase()}s`;
    const problems: Problem[] = [];
    for (const { metadata, webhooks } of (await scan.sources.list(path, configurationSchema)) ?? []) {
      for (const webhook of webhooks) {
        const verdict = await judge(webhook, scan);
        const name = [`${type}-webhook`, metadata.name, webhook.name];
        if (verdict)
          problems.push({ name, object: `${kind} ${metadata.name}, webhook ${webhook.name}`, ...verdict });
      }
    }
    return problems;
  });
  return (await Promise.all(byType)).flat();
}

async function judge(webhook: Webhook, scan: Scan): Promise<Omit<Problem, 'name' | 'object'> | undefined> {
  const { clientConfig, failurePolicy, timeoutSeconds } = webhook;
  const refuses = failurePolicy === 'Fail';
  // A backend outside the cluster does not go down with the nodes.
  if (!clientConfig.service || (!refuses && timeoutSeconds <= LONGEST_TIMEOUT_SECONDS)) return undefined;

  const answers = await Promise.all(TARGETS.map((target) => intercepts(webhook, target, scan)));
  const isCertain = answers.includes(true);
  const titles = TARGETS.filter((_, at) => answers[at] === (isCertain || undefined)).map(
    ({ title }) => title,
  );
  if (titles.length === 0) return undefined;

  const service = qualified(clientConfig.service);
  const reach = `It ${isCertain ? 'intercepts' : 'may intercept'} ${titles.join(', ')}`;
  const exclude = 'Exclude nodes, kube-system and kube-node-lease from it';
  if (!refuses) {
    return {
      severity: 'warn',
      evidence: `${reach}. While the Service ${service} is down, each such request can wait ${timeoutSeconds} s.`,
      advice: `${exclude}, or set timeoutSeconds to ${LONGEST_TIMEOUT_SECONDS} or less.`,
    };
  }
  if ((await scan.inventory.readyServices())?.has(service) === false) {
    return {
      severity: isCertain && scan.drains ? 'block' : 'warn',
      evidence: `${reach}, with failurePolicy Fail. The Service ${service} is missing or has no ready endpoint, so such requests are refused.`,
      advice: 'Repair its backend, or delete the webhook if what installed it is gone.',
    };
  }
  return {
    severity: 'warn',
    evidence: `${reach}, with failurePolicy Fail. They are refused whenever the Service ${service} is down, as it may be during a drain.`,
    advice: `${exclude}, or set failurePolicy to Ignore.`,
  };
}

async function intercepts(webhook: Webhook, target: Target, scan: Scan): Promise<Answer> {
  if (!webhook.rules.some((rule) => covers(rule, target))) return false;
  const inNamespace = await selectsNamespace(webhook.namespaceSelector, target, scan);
  if (inNamespace === false) return false;
  const hasObjects = await selectsObjects(webhook.objectSelector, target, scan);
  if (hasObjects === false) return false;
  // Match conditions are CEL, which only the server can evaluate.
  return inNamespace && hasObjects && (webhook.matchConditions.length === 0 || undefined);
}

function covers(rule: z.infer<typeof ruleSchema>, target: Target): boolean {
  const allows = (listed: readonly string[], wanted: readonly string[]): boolean =>
    listed.some((each) => each === '*' || wanted.includes(each));
  return (
    allows(rule.apiGroups, [target.group]) &&
    allows(rule.apiVersions, ['v1']) &&
    allows(rule.operations, target.operations) &&
    allows([rule.scope], [target.namespace ? 'Namespaced' : 'Cluster']) &&
    rule.resources.some((entry) => {
      const [resource = '', subresource = ''] = entry.split('/');
      return allows([resource], [target.resource]) && allows([subresource], target.subresources);
    })
  );
}

async function selectsNamespace(selector: LabelSelector, { namespace }: Target, scan: Scan): Promise<Answer> {
  // A namespace selector never exempts a node.
  if (namespace === undefined) return true;
  const byName = selector.filter(({ key }) => key === NAME_LABEL);
  if (!selects(byName, { [NAME_LABEL]: namespace })) return false;
  if (byName.length === selector.length) return true;
  const labels = (await scan.inventory.namespaceLabels())?.get(namespace);
  return labels && selects(selector, labels);
}

async function selectsObjects(selector: LabelSelector, target: Target, { inventory }: Scan): Promise<Answer> {
  if (selector.length === 0) return true;
  // The leases of kubelets and controllers have no labels.
  if (target.resource === 'leases') return selects(selector, {});
  const objects: readonly { labels: Labels }[] | undefined =
    target.resource === 'nodes'
      ? await inventory.nodes()
      : (await inventory.pods())?.filter((pod) => pod.namespace === target.namespace && !pod.isStatic);
  return objects?.some(({ labels }) => selects(selector, labels));
}
