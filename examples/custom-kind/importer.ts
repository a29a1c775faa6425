/** For `slipway convert`. Acme's Terraform resource has the spec's attributes, so little needs moving. */
import type { Importer } from 'slipway/kind';

export const importer: Importer = {
  resourceTypes: ['acme_cluster'],
  computed: ['status'],
  idOutput: 'id',
  draft: ({ id, name, ...spec }) => ({ name, id: typeof id === 'string' ? id : undefined, spec }),
};
