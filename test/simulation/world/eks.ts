/** The two ways to manage an EKS cluster. */
import type { EksSimulator } from '../../../shared/kinds/eks/simulator/simulator.ts';
import { eks } from '../../conformance/cases/eks.ts';
import { group, specWith } from '../../kinds/eks/fixtures.ts';
import type { Chance } from './chance.ts';
import type { Profile } from './kinds.ts';

const VERSIONS = ['1.30', '1.31', '1.32', '1.33', '1.34', '1.35', '1.36'];

/** One time in four, each unconfirmed behaviour is the opposite of the simulator's default. */
function drawAssumptions({ assumptions }: EksSimulator, chance: Chance) {
  for (const [name, usual] of Object.entries(assumptions)) {
    if (chance.happens(0.25))
      assumptions[name] = name === 'rollbackBlockedAs' ? 'InvalidRequestException' : !usual;
  }
  return `assumes ${JSON.stringify(assumptions)}`;
}

export const EKS_ALL: Profile = {
  kind: 'eks',
  versions: VERSIONS,
  versionPath: 'spec.version',
  spec: ({ version, size, isTrimmed }) =>
    specWith({
      version,
      enabled_cluster_log_types: ['audit'],
      node_groups: [
        group('main', { scaling_config: { min_size: 1, max_size: 4, desired_size: size } }),
        ...(isTrimmed ? [] : [group('apps')]),
      ],
      addons: [
        { addon_name: 'kube-proxy' },
        { addon_name: 'vpc-cni', configuration_values: '{"env":{"LICENCE":"${secret:TOKEN}"}}' },
      ],
    }),
  verbs: [],
  identity: 'eu-west-1',
  creates: /^POST \/clusters$/,
  destroys: /^DELETE /,
  disrupts: /^POST .*\/(updates|update-version)$/,
  credentials: (simulator) => eks.credentials(simulator),
  connection: (simulator: EksSimulator) => simulator.connectionTo('111111111111'),
  prepare: drawAssumptions,
  parts: ({ kubelets, addons }: ReturnType<EksSimulator['clusters']>[number]) => ({
    kubelets,
    addons: Object.fromEntries(addons.map(({ addonName, addonVersion }) => [addonName, addonVersion])),
  }),
};

export const EKS_VERSIONS: Profile = {
  ...EKS_ALL,
  spec: ({ version }) => ({ manage: 'versions', version }),
  adoption: {
    make: (simulator: EksSimulator, name) =>
      simulator.seed({ name, version: VERSIONS[0], nodeGroups: [{ name: 'main' }, { name: 'apps' }] }),
    allows: /^POST \/clusters\/[^/]+\/(updates|node-groups\/[^/]+\/update-version|addons\/[^/]+\/update)$/,
  },
};
