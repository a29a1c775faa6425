import type { Conformance } from '../../../infra/testing/index.ts';
import kind from '../../../shared/kinds/castai-aks/kind.ts';
import type { CastaiAksSimulator } from '../../../shared/kinds/castai-aks/simulator/simulator.ts';
import { BASE, issuedSecrets, SUBNET } from '../../kinds/castai-aks/fixtures.ts';

const created = { ...BASE, agent_version: '1.0.0' };

/** Ids, ports and generated secrets differ from run to run. */
const VARYING = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|127\.0\.0\.1:\d+|sandbox-[a-z-]+-[0-9a-f]{32}/g;

export const castaiAks: Conformance<CastaiAksSimulator> = {
  kind,
  specs: {
    created,
    updated: {
      ...created,
      node_configurations: { general: { subnets: [SUBNET] } },
      node_templates: { spot: { configuration_name: 'general', constraints: { spot: true } } },
      autoscaler_settings: { enabled: true },
    },
    upgraded: { ...created, agent_version: '1.1.0' },
    upgradedFurther: { ...created, agent_version: '1.2.0' },
    withSecret: {
      ...created,
      agent_values: ['extraEnv:\n  PROXY_PASSWORD: ${secret:TOKEN}\n'],
      https_proxy: 'http://shop:${secret:TOKEN}@proxy.internal:3128',
    },
  },
  atVendor({ world }) {
    const state = {
      clusters: world.registrations
        .all()
        .filter(({ isArchived }) => !isArchived)
        .map(({ aks, credentials, configurations, templates, policies }) => [
          { ...aks, httpProxyConfig: { noProxy: [], ...(aks.httpProxyConfig as object) } },
          credentials?.fields,
          configurations,
          templates,
          policies,
        ]),
      secrets: world.applications.all().map(({ passwords }) => passwords.length),
      resources: world.resources
        .all()
        .map(({ path }) => path.replace(VARYING, '*'))
        .sort(),
      releases: world
        .aks('shop')
        .releases.toSorted((a, b) => a.name.localeCompare(b.name))
        .map(({ name, revisions, rollout }) => [
          name,
          revisions.at(-1)!.version,
          revisions.at(-1)!.values,
          rollout.stalls,
        ]),
    };
    return JSON.parse(JSON.stringify(state).replace(VARYING, '*'));
  },
  // An upgrade is Helm's alone, and Helm reads its releases straight from the API server.
  neverLags: ['upgrade', 'failed upgrade'],
  afterFailedCheck: 'rolled-back',
  credentials: (vendor) => [
    vendor.connection.api_token,
    vendor.connection.azure.client_secret,
    ...issuedSecrets(vendor),
  ],
  // A token or a secret is shown only in the reply, so a lost one takes another, and the lost secret's removal.
  repeatable: /\/(token|addPassword|removePassword)$/,
};
