/** IAM's verdicts, from the simulator and its copy of AWS's service reference. */
import { runSimulation } from '@cloud-copilot/iam-simulate';

export interface Permission {
  action: string;
  resource: string;
  context?: Record<string, string>;
}

export interface Policies {
  principal: string;
  identity: object[];
  /** The resource's own, such as a role's trust policy. */
  resource?: object;
}

/** Throws for an action that the reference lacks, and for a resource of a type that the action does not take. */
export async function allows(policies: Policies, { action, resource, context = {} }: Permission) {
  const accountOf = (arn: string): string | undefined => arn.split(':')[4];
  const simulation = await runSimulation(
    {
      identityPolicies: policies.identity.map((policy, index) => ({ name: `policy-${index}`, policy })),
      resourcePolicy: policies.resource,
      serviceControlPolicies: [],
      resourceControlPolicies: [],
      request: {
        principal: policies.principal,
        action,
        resource: { resource, accountId: accountOf(resource) || accountOf(policies.principal)! },
        contextVariables: context,
      },
    },
    {},
  );
  if (simulation.resultType === 'error')
    throw new Error(`${action} on ${resource}: ${JSON.stringify(simulation.errors)}`);
  return simulation.overallResult === 'Allowed';
}
