/** What the three cloud blocks have in common. */
import type { Cloud } from './api/responses.ts';
import type { Spec } from './spec/spec.ts';

export interface Place {
  readonly cloud: Cloud;
  readonly region: string;
  readonly zone?: string;
}

export function placeOf({ aws_attributes: aws, azure_attributes: azure, gcp_attributes: gcp }: Spec): Place {
  if (aws) return { cloud: 'AWS', region: aws.region };
  if (azure) return { cloud: 'AZURE', region: azure.location };
  if (gcp) return { cloud: 'GCP', region: gcp.region, zone: gcp.zone };
  throw new Error('A valid spec has a cloud block.');
}

/** The container registry that a spec names: an ECR account or an ACR name. GCP has none. */
export function namedRegistryOf(spec: Spec): string | undefined {
  return spec.aws_attributes?.ecr_registry_account_id ?? spec.azure_attributes?.acr_registry_name;
}

/** The registry that a spec names or, failing that, the account in its instance profile's ARN. */
export function registryOf(spec: Spec): string | undefined {
  return namedRegistryOf(spec) ?? spec.aws_attributes?.instance_profile_arn.split(':')[4];
}

export function withRegistry(spec: Spec, registry: string | undefined): Spec {
  const { aws_attributes: aws, azure_attributes: azure } = spec;
  return {
    ...spec,
    ...(aws && { aws_attributes: { ...aws, ecr_registry_account_id: registry } }),
    ...(azure && { azure_attributes: { ...azure, acr_registry_name: registry } }),
  };
}
