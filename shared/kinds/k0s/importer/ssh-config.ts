/** Completes a host's `ssh` from the user's ssh_config. The service has no such file, so manifests hold the result. */
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import SSHConfig from 'ssh-config';
import { globSync } from 'tinyglobby';
import { messageOf, SlipwayError, type Path } from '../../../sdk/core.ts';
import { blockOf, textOf, type Attributes, type Findings } from '../../../sdk/importer/contract.ts';

/** OpenSSH's own limit. */
const MOST_INCLUDES = 16;
const KEYWORDS = ['hostname', 'user', 'port', 'identityfile', 'proxyjump', 'proxycommand'] as const;
const JUMP = /^(?:ssh:\/\/)?(?:(?<user>.+)@)?(?:\[(?<ipv6>.+)\]|(?<name>[^:]+))(?::(?<port>\d+))?$/;

type Settings = Partial<Record<(typeof KEYWORDS)[number], string>>;

export class SshResolver {
  readonly #home: string | undefined;
  readonly #findings: Findings;
  readonly #files = new Map<string, SSHConfig>();

  constructor(home: string | undefined, findings: Findings) {
    this.#home = home;
    this.#findings = findings;
  }

  /** What the entry says wins over its `options`, and those over the file. */
  resolve(
    { config_path, options, disable_multiplexing: _unused, ...hop }: Attributes,
    path: Path,
  ): Attributes {
    const alias = textOf(hop.address);
    if (alias === undefined) return hop;
    const given = Object.entries(blockOf(options));
    const isKnown = ([name]: [string, unknown]): boolean =>
      KEYWORDS.some((each) => each === name.toLowerCase());
    const fromOptions = given
      .filter(isKnown)
      .map(([name, value]) => [name.toLowerCase(), String(value)] as const);
    const file = textOf(config_path);
    const found: Settings = {
      ...this.#settings(file, alias, textOf(hop.user)),
      ...Object.fromEntries(fromOptions),
    };

    const taken = {
      address: found.hostname?.replaceAll('%h', alias),
      user: textOf(hop.user) ? undefined : found.user,
      // k0sctl takes 22 to mean that none is given.
      port: ['22', '', 'undefined', 'null'].includes(String(hop.port)) ? found.port : undefined,
      key_path: textOf(hop.key_path) ? undefined : found.identityfile,
      bastion: hop.bastion ? undefined : this.#jump(found, file, path),
    };
    const changed = Object.entries(taken).filter(
      ([name, value]) => value !== undefined && value !== hop[name],
    );
    if (changed.length > 0)
      this.#findings.warn(
        path,
        `has its ${changed.map(([name]) => name).join(', ')} from ssh_config, for ${alias}`,
      );
    return {
      ...hop,
      ...(hop.bastion ? { bastion: this.#bastion({ config_path, ...blockOf(hop.bastion) }, path) } : {}),
      ...Object.fromEntries(changed),
      ...Object.fromEntries(
        given.filter((entry) => !isKnown(entry)).map(([name, value]) => [`options.${name}`, value]),
      ),
    };
  }

  #jump(
    { proxyjump = 'none', proxycommand = 'none' }: Settings,
    file: string | undefined,
    path: Path,
  ): unknown {
    if (path.at(-1) === 'bastion' && proxyjump === 'none') return undefined;
    if (proxyjump === 'none') {
      if (proxycommand !== 'none')
        this.#findings.unresolved(
          [...path, 'bastion'],
          'is a ProxyCommand in ssh_config, and Slipway runs none; name the jump host',
        );
      return undefined;
    }
    const jumps = proxyjump.split(',');
    if (path.at(-1) === 'bastion') return jumps.join(' and ');
    if (jumps.length > 1) this.#warnOfEarlier(jumps.slice(0, -1).join(' and '), path);
    const { user, ipv6, name, port } = JUMP.exec(jumps.at(-1) ?? '')?.groups ?? {};
    return this.#bastion({ config_path: file, address: ipv6 ?? name ?? proxyjump, user, port }, path);
  }

  /** A host has one jump host. The connection can have another, before it. */
  #bastion({ bastion: named, ...written }: Attributes, path: Path): Attributes {
    const { bastion: earlier, ...hop } = this.resolve(written, [...path, 'bastion']);
    const before = textOf(blockOf(named).address) ?? textOf(earlier);
    // `Host *` gives a jump host itself as its jump host.
    if (before !== undefined && !before.includes(String(written.address))) this.#warnOfEarlier(before, path);
    return hop;
  }

  #warnOfEarlier(jump: string, path: Path): void {
    this.#findings.warn(
      [...path, 'bastion'],
      `is itself reached through ${jump}; make that the connection's \`bastion\``,
    );
  }

  #settings(file: string | undefined, alias: string, user: string | undefined): Settings {
    const usual = this.#home && join(this.#home, '.ssh', 'config');
    const path = file === undefined ? usual : this.#located(file);
    if (!path || (file === undefined && !existsSync(path))) return {};
    const config = this.#files.get(path) ?? this.#parse(path);
    this.#files.set(path, config);
    const computed = config.compute({ Host: alias, User: user }, { ignoreCase: true, matchExec: false });
    const valuesOf = (name: string): string[] => [computed[name] ?? []].flat();
    const keys = valuesOf('identityfile').filter((key) => key !== 'none');
    return {
      ...Object.fromEntries(
        KEYWORDS.flatMap((name) =>
          valuesOf(name)
            .slice(0, 1)
            .map((value) => [name, value]),
        ),
      ),
      identityfile: keys.find((key) => existsSync(this.#located(key))) ?? keys[0],
    };
  }

  #parse(path: string): SSHConfig {
    try {
      const lines = this.#linesOf(path, 'Host *', 0);
      if (lines.some((line) => /^\s*match\b.*\bexec\b/i.test(line)))
        this.#findings.warn([], `${path} has a \`Match exec\`, which is not run and is taken not to match`);
      // These would have the library ask DNS.
      return SSHConfig.parse(lines.filter((line) => !/^\s*canonical/i.test(line)).join('\n'));
    } catch (error) {
      throw new SlipwayError('invalid', `The ssh_config ${path} cannot be read: ${messageOf(error)}`);
    }
  }

  /** With each `Include` replaced by its files. After those, the section that it stood in goes on. */
  #linesOf(path: string, outer: string, depth: number): string[] {
    if (depth > MOST_INCLUDES) throw new Error('its Include lines go round in a circle');
    let section = outer;
    return new TextDecoder()
      .decode(readFileSync(path))
      .split(/\r?\n/)
      .flatMap((line) => {
        if (/^\s*(host|match)[\s=]/i.test(line)) section = line;
        const patterns = /^\s*include[\s=]+([^#]*)/i.exec(line)?.[1]?.match(/"[^"]+"|\S+/g);
        if (!patterns) return [line];
        return patterns
          .map((pattern) =>
            resolve(this.#home ?? '', '.ssh', pattern.replaceAll('"', '').replace(/^~\//, '../')),
          )
          .flatMap((pattern) =>
            globSync(pattern, { absolute: true, dot: true, expandDirectories: false }).sort(),
          )
          .flatMap((included) => [...this.#linesOf(included, section, depth + 1), section]);
      });
  }

  #located(path: string): string {
    return path.replace(/^~(?=\/)/, this.#home ?? '~');
  }
}
