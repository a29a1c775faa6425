/** In k0sctl, and so in the Terraform provider, some install flags override fields. A spec has only the fields. */
import { quote, split } from 'shlex';
import { tryOrUndefined } from '../../../sdk/core.ts';
import { blockOf, booleanOf, itemsOf, mapBlocks, type Attributes } from '../../../sdk/importer/contract.ts';
import { KUBELET_ARGS, longNameOf } from '../install-flags.ts';

/** These matter to one run of `k0s install`, and not to how the host then runs. */
const OF_ONE_RUN = ['--force', '--start', '--token-file'];
const PATH_FIELDS: Record<string, string> = {
  '--data-dir': 'data_dir',
  '--kubelet-root-dir': 'kubelet_root_dir',
  '--config': 'config_path',
};

export function withFlagsLifted(spec: Attributes): Attributes {
  if (!Array.isArray(spec.hosts)) return spec;
  const isAlone = spec.hosts.length === 1;
  const hosts = mapBlocks(spec.hosts, (host) => liftedIn(host, isAlone));
  const hasDynamicFlag = itemsOf(hosts).some((host) => blockOf(host).dynamic_config === true);
  return {
    ...spec,
    dynamic_config: hasDynamicFlag || spec.dynamic_config,
    hosts: mapBlocks(hosts, (host) => ({ ...host, dynamic_config: undefined })),
  };
}

function liftedIn(host: Attributes, isAlone: boolean): Attributes {
  const lifted = { ...host };
  const flags =
    Array.isArray(host.install_flags) &&
    withValuesJoined(host.install_flags).flatMap((flag) => {
      const parsed = typeof flag === 'string' ? parseFlag(flag) : undefined;
      if (!parsed) return flag === '' ? [] : [flag];
      return lift(lifted, parsed.name, parsed.value) ? [] : [parsed.text];
    });
  if (flags) lifted.install_flags = flags.length > 0 ? flags : undefined;
  // k0sctl does not check this on a lone host, and passes the flag to a controller+worker only.
  if (isAlone && lifted.role !== 'controller+worker') lifted.no_taints = undefined;
  return lifted;
}

/** k0sctl puts the entries on one command line, so a value may have an entry of its own. */
function withValuesJoined(entries: readonly unknown[]): unknown[] {
  const joined: unknown[] = [];
  for (const entry of entries) {
    const last = joined.at(-1);
    const isValue = typeof entry === 'string' && /^[^-]/.test(entry) && !/^["']-/.test(entry);
    if (isValue && typeof last === 'string' && /^--?[\w.-]+$/.test(last))
      joined.splice(-1, 1, `${last} ${entry}`);
    else joined.push(entry);
  }
  return joined;
}

function lift(host: Attributes, name: string, value: string): boolean {
  const isSet = booleanOf(value) ?? value !== '0';
  const field = PATH_FIELDS[name];
  const [variable = '', ...text] = value.split('=');
  if (field) host[field] = value;
  else if (name === '--no-taints') host.no_taints = isSet;
  else if (name === '--enable-dynamic-config') host.dynamic_config = isSet;
  else if (name === '--env') host.environment = { [variable]: text.join('='), ...blockOf(host.environment) };
  else if (name === '--single') host.role = isSet ? 'single' : host.role;
  else if (name === '--enable-worker')
    host.role = isSet && host.role !== 'single' ? 'controller+worker' : host.role;
  else return OF_ONE_RUN.includes(name);
  return true;
}

/** To k0sctl an entry is one flag, and all that follows its name is the value. `text` says the same to a shell. */
function parseFlag(written: string): { name: string; value: string; text: string } | undefined {
  const unquoted = (text: string): string => {
    const words = /^["']/.test(text) ? tryOrUndefined(() => split(text)) : undefined;
    return words?.join(' ') ?? text;
  };
  const [, given, rest] = /^(--?[\w.-]+)(?:[= ](.*))?$/.exec(unquoted(written.trim())) ?? [];
  if (given === undefined) return undefined;
  const name = longNameOf(given);
  let value = rest === undefined ? 'true' : unquoted(rest.trim());
  // k0sctl takes the quotes off each of the kubelet's arguments.
  if (name === KUBELET_ARGS) value = tryOrUndefined(() => split(value))?.join(' ') ?? value;
  const words = tryOrUndefined(() => split(written))?.join('\n');
  const isPlain = rest === undefined ? [given] : [`${given}=${value}`, `${given}\n${value}`];
  return {
    name,
    value,
    text: isPlain.includes(words ?? '') ? written : `${given}${rest === undefined ? '' : `=${quote(value)}`}`,
  };
}
