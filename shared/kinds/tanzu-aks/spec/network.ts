import ipaddr from 'ipaddr.js';
import * as z from 'zod';
import { refersToSecret, textMatching } from '../../../sdk/core.ts';
import { withRules } from '../../../sdk/rules.ts';
import { CHOSEN, optionalEnum } from './fields.ts';

const address = anyOf([z.ipv4(), z.ipv6()], 'an IP address such as 10.0.0.10');
const range = anyOf([z.cidrv4(), z.cidrv6()], 'a CIDR range such as 10.0.0.0/16');
const rangePerFamily = z.array(range).max(2).optional();
export const addressOrRange = anyOf([address, range], 'an IP address or a CIDR range');

const fields = z.strictObject({
  dns_prefix: textMatching(
    /^[A-Za-z0-9]([A-Za-z0-9-]{0,52}[A-Za-z0-9])?$/,
    '1 to 54 letters, digits or dashes, with no dash at either end',
  ).describe("The start of the API server's host name."),
  network_policy: optionalEnum(
    ['azure', 'calico', 'cilium', 'none'],
    'What enforces network policies. `cilium` goes with that data plane.',
  ),
  network_plugin: optionalEnum(
    ['kubenet', 'azure', 'none'],
    'The network plugin; `none` if you bring your own. Azure takes `kubenet` when omitted.',
  ),
  network_plugin_mode: z
    .literal('overlay')
    .optional()
    .describe('Gives pods their addresses from `pod_cidr`.'),
  network_dataplane: optionalEnum(['azure', 'cilium'], `The data plane. ${CHOSEN}`),
  load_balancer_sku: optionalEnum(['basic', 'standard'], `The kind of load balancer. ${CHOSEN}`),
  dns_service_ip: address
    .optional()
    .describe(`The address of the cluster's DNS, inside \`service_cidr\`. ${CHOSEN}`),
  docker_bridge_cidr: range.optional().describe(`The range of the Docker bridge. ${CHOSEN}`),
  pod_cidr: rangePerFamily.describe(`The ranges of pods, one for each IP family. ${CHOSEN}`),
  service_cidr: rangePerFamily.describe(`The ranges of services, one for each IP family. ${CHOSEN}`),
});

export const networkSchema = withRules(fields, [
  {
    path: ['network_plugin_mode'],
    message: 'overlay needs network_plugin: azure',
    reads: ['network_plugin', 'network_plugin_mode'],
    isBroken: (network) => network.network_plugin_mode === 'overlay' && network.network_plugin !== 'azure',
  },
  {
    path: ['pod_cidr'],
    message: 'cannot be set with network_plugin: azure, unless network_plugin_mode is overlay',
    reads: ['pod_cidr'],
    isBroken: ({ network_plugin, network_plugin_mode, pod_cidr }) =>
      network_plugin === 'azure' && network_plugin_mode === undefined && Boolean(pod_cidr?.length),
  },
  {
    path: ['dns_service_ip'],
    message: 'must lie inside service_cidr',
    reads: ['dns_service_ip', 'service_cidr'],
    isBroken: ({ dns_service_ip: ip, service_cidr: ranges = [] }) =>
      ip !== undefined && ranges.length > 0 && ranges.every((each) => overlap(each, ip) === false),
  },
  {
    path: ['docker_bridge_cidr'],
    message: 'must not overlap service_cidr',
    reads: ['docker_bridge_cidr', 'service_cidr'],
    isBroken: ({ docker_bridge_cidr: bridge, service_cidr: ranges = [] }) =>
      bridge !== undefined && ranges.some((each) => overlap(each, bridge)),
  },
]);

/** Of two ranges or addresses. Undefined while one is a secret that has yet to be filled in. */
function overlap(left: string, right: string): boolean | undefined {
  if (refersToSecret(left) || refersToSecret(right)) return undefined;
  const [[first, firstBits], [second, secondBits]] = [rangeOf(left), rangeOf(right)];
  return first.kind() === second.kind() && first.match(second, Math.min(firstBits, secondBits));
}

function rangeOf(text: string): ReturnType<typeof ipaddr.parseCIDR> {
  return ipaddr.parseCIDR(text.includes('/') ? text : `${text}/${text.includes(':') ? 128 : 32}`);
}

function anyOf(forms: z.ZodType[], expectation: string): z.ZodString {
  const form = z.union(forms);
  const isValid = (text: string): boolean => refersToSecret(text) || form.safeParse(text).success;
  return z.string().refine(isValid, `must be ${expectation}`);
}
