/** `slipway/kind`: the whole SDK. The built-in kinds import the same modules by path. */
export * as z from 'zod';
export * from './api-client.ts';
export * from './compare.ts';
export * from './core.ts';
export * from './ensure.ts';
export * from './health.ts';
export * from './helm/helm.ts';
export * from './helm/history.ts';
export * from './helm/values.ts';
export * from './http.ts';
export * from './importer/contract.ts';
export * from './importer/secrets.ts';
export * from './importer/terraform.ts';
export * from './importer/yaml.ts';
export * from './invocation.ts';
export * from './kubernetes/client.ts';
export * from './kubernetes/kubeconfig.ts';
export * from './kubernetes/workloads.ts';
export * from './login.ts';
export * from './mapping.ts';
export * from './ownership.ts';
export * from './rejections.ts';
export * from './response-fields.ts';
export * from './rules.ts';
export * from './simulator/index.ts';
export * from './steps.ts';

// Names that two modules both export.
export type { Rejection as RefusalOrNotFound } from './rejections.ts';
export { Rejection } from './simulator/index.ts';
