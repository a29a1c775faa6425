/** Extensions of the API whose backend is down: aggregated APIs, and the conversion webhooks of custom resources. */
import * as z from 'zod';
import { maybeList } from '../../sdk/response-fields.ts';
import {
  clientConfigSchema,
  conditionsSchema,
  describeCondition,
  identitySchema,
  maybeObject,
} from './fields.ts';
import { qualified, withGrace, type Problem, type Scan } from './rule.ts';

/** One definition, with its schema, can be a megabyte. */
const DEFINITIONS_PER_PAGE = 25;

const apiServiceSchema = z.object({
  metadata: identitySchema,
  status: maybeObject(z.object({ conditions: conditionsSchema })),
});

const definitionSchema = z.object({
  metadata: identitySchema,
  spec: z.object({
    conversion: z.object({ webhook: z.object({ clientConfig: clientConfigSchema }).nullish() }).nullish(),
  }),
  status: maybeObject(z.object({ storedVersions: maybeList(z.string()) })),
});

export async function findUnavailableApiServices(scan: Scan): Promise<Problem[]> {
  const services = await scan.sources.list('apis/apiregistration.k8s.io/v1/apiservices', apiServiceSchema);
  return (services ?? []).flatMap(({ metadata: { name }, status }): Problem[] => {
    const available = status.conditions.find(({ type }) => type === 'Available');
    if (!available || available.status === 'True') return [];
    return [
      {
        name: ['unavailable-apiservice', name],
        object: `APIService ${name}`,
        evidence: describeCondition('Available', available),
        ...withGrace(available.lastTransitionTime, scan, {
          excuse: 'its backend may only be restarting',
          advice:
            'Repair its backend, or delete the APIService. Clients that discover every API can fail until then.',
        }),
      },
    ];
  });
}

export async function findConversionWebhooks({ sources, inventory }: Scan): Promise<Problem[]> {
  const path = 'apis/apiextensions.k8s.io/v1/customresourcedefinitions';
  const definitions = await sources.list(path, definitionSchema, { pageSize: DEFINITIONS_PER_PAGE });
  const problems: Problem[] = [];
  for (const { metadata, spec, status } of definitions ?? []) {
    const backend = spec.conversion?.webhook?.clientConfig.service;
    if (!backend || status.storedVersions.length < 2) continue;
    const isReady = (await inventory.readyServices())?.has(qualified(backend));
    if (isReady) continue;
    const state = isReady === false ? 'is missing or has no ready endpoint' : 'could not be checked';
    problems.push({
      name: ['conversion-webhook', metadata.name],
      severity: 'warn',
      object: `CustomResourceDefinition ${metadata.name}`,
      evidence: `Its objects are stored as ${status.storedVersions.join(' and ')}, so reading them needs its conversion webhook. The Service ${qualified(backend)} ${state}.`,
      advice: 'Repair the webhook, or migrate the objects to one version and trim status.storedVersions.',
    });
  }
  return problems;
}
