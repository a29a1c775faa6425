/** Finding the address on which a host is to meet the others. */
import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { setting, textSetting, virtualAddresses, type Config } from './config.ts';
import type { HostFacts } from './host/probe.ts';
import type { Host } from './spec/host.ts';

const PRIVATE_ROUTE = /^(10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|f[cd][\da-f]{2}:)/;
/** Container networks are private too, and lead nowhere. */
const CONTAINER_DEVICE = /^(docker|br-|cni|kube-|cali|tunl|vxlan|flannel|cilium|veth|virbr|podman|dummyvip)/;

/** IPv4 comes first, unless the cluster has only IPv6. Empty if there is none. */
export function privateAddress(host: Host, facts: HostFacts, config: Config | undefined): string {
  const ssh = isIP(host.ssh.address) > 0 ? canonical(host.ssh.address) : '';
  const virtual = virtualAddresses(config);
  const onFamily = (family: 4 | 6): string | undefined => {
    const deviceOf = (pattern: RegExp): string | undefined =>
      facts.routes[family]
        .flatMap((route) => (pattern.test(route) ? (/ dev (\S+)/.exec(route)?.[1] ?? []) : []))
        .find((device) => !CONTAINER_DEVICE.test(device));
    const wanted = host.private_interface ?? deviceOf(PRIVATE_ROUTE) ?? deviceOf(/^default /);
    const own = facts.addresses
      .filter(
        ({ device, address }) => device === wanted && isIP(address) === family && !virtual.includes(address),
      )
      .map(({ address }) => address);
    const fallback = host.private_interface === undefined && isIP(ssh) === family ? ssh : undefined;
    return own.find((address) => address !== ssh) ?? own[0] ?? fallback;
  };
  return (isIpv6Only(config) ? (onFamily(6) ?? onFamily(4)) : (onFamily(4) ?? onFamily(6))) ?? '';
}

/** Whether k0s, left to choose, could take no other address of the host. */
export function isOnlyAddress(address: string, facts: HostFacts): boolean {
  const candidates = facts.addresses.filter((other) => isIP(address) === 6 || isIP(other.address) === 4);
  return candidates.length > 0 && candidates.every((other) => other.address === address);
}

/** IPv6 has many spellings, and etcd and Kubernetes print the shortest. */
export function canonical(address: string): string {
  return isIP(address) === 6 ? ipaddr.IPv6.parse(address).toRFC5952String() : address;
}

function isIpv6Only(config: Config | undefined): boolean {
  const isDualStack = setting(config, 'network.dualStack.enabled') === true;
  return !isDualStack && (textSetting(config, 'network.podCIDR')?.includes(':') ?? false);
}
