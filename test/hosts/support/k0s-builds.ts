import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { installed } from './kube-apiserver.ts';
import { CAN_RUN_PODS, run } from './lab-host.ts';
import { IMAGE, writeImage } from './pod-image.ts';

const { K0S_BINARY, K0S_NEWER_BINARY, K0S_OLDER_BINARY, K0S_COMPONENTS, K0S_OLDER_COMPONENTS } = process.env;

export interface Build {
  version: string;
  path: string;
}

/** The k0s that the suite runs: a real one if K0S_BINARY names it, and otherwise the stand-in. */
export interface K0sBuilds {
  current: Build;
  /** A later release of the same minor. */
  newer?: Build;
  /** A release of the minor before. */
  older?: Build;
  /** An image bundle, where pods can run. */
  image?: Buffer;
  /** What a host needs to run them. */
  mounts: Record<string, string>;
}

const IS_REAL_K0S = Boolean(K0S_BINARY);
export const HAS_NEWER_BUILD = !IS_REAL_K0S || Boolean(K0S_NEWER_BINARY);
export const HAS_OLDER_BUILD = !IS_REAL_K0S || Boolean(K0S_OLDER_BINARY);

/** These would pull images. */
const UNWANTED_COMPONENTS = 'coredns,helm,konnectivity-server,kube-proxy,metrics-server,network-provider';
export const CONTROLLER_FLAGS = [`--disable-components=${UNWANTED_COMPONENTS}`];

/** k0s asks its makers about updates, unless it is told to ask elsewhere. */
export const CONTROLLER_ENVIRONMENT = { K0S_UPDATE_SERVER: 'http://127.0.0.1:9' };

/** Lets a kubelet become ready on a host that may not change the kernel. */
const KUBELET_SETTINGS = {
  ...(!CAN_RUN_PODS && { cgroupsPerQOS: false, enforceNodeAllocatable: ['none'] }),
  failSwapOn: false,
  localStorageCapacityIsolation: false,
  makeIPTablesUtilChains: false,
  oomScoreAdj: 0,
};

/** The `spec` of a ClusterConfig that suits the lab. Images, were one asked for, would come from nowhere. */
export const LAB_CONFIG = {
  telemetry: { enabled: false },
  images: { repository: '127.0.0.1:9' },
  workerProfiles: [{ name: 'default', values: KUBELET_SETTINGS }],
};

/** What k0s's preflight checks, containerd and the kubelet insist on reading. */
const KUBELET_FILES = {
  '/dev/kmsg': '',
  '/proc/sys/kernel/panic': '10',
  '/proc/sys/kernel/panic_on_oops': '1',
  '/proc/sys/kernel/keys/root_maxbytes': '25000000',
  '/proc/sys/kernel/keys/root_maxkeys': '1000000',
  '/proc/sys/vm/overcommit_memory': '1',
  '/proc/sys/vm/panic_on_oom': '0',
  // Overlays do not stack, and root here may not lower a process's OOM score.
  '/etc/k0s/containerd.d/lab.toml': `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${IMAGE}"
restrict_oom_score_adj = true
cni.bin_dir = "/opt/lab/components"
containerd.snapshotter = "native"
`,
};

/** For a host with no cgroup controllers. The kubelet would notice the fake list, so it is not shown it. */
const FAKE_CONTROLLERS = {
  '/sys/fs/cgroup/cgroup.controllers': 'cpuset cpu io memory hugetlb pids',
  '/usr/local/sbin/kubelet': `#!/bin/sh
exec unshare --mount sh -ec 'umount /sys/fs/cgroup/cgroup.controllers; exec "$0" "$@"' /opt/lab/components/kubelet "$@"
`,
};

/** Each of the older release's programs takes the place of the usual one while that release is installed. */
function olderComponents(folder: string, version: string) {
  const script = (name: string) => `#!/bin/sh
if [ "$(/usr/local/bin/k0s version)" = ${version} ]; then exec /opt/lab/older/${name} "$@"; fi
exec /opt/lab/components/${name} "$@"
`;
  return Object.fromEntries(readdirSync(folder).map((name) => [`/usr/local/sbin/${name}`, script(name)]));
}

export function k0sBuilds() {
  const folder = mkdtempSync(join(tmpdir(), 'k0s-'));
  return IS_REAL_K0S ? realBuilds(folder) : standInBuilds(folder);
}

async function realBuilds(folder: string): Promise<K0sBuilds> {
  const [current, newer, older] = await Promise.all(
    [K0S_BINARY, K0S_NEWER_BINARY, K0S_OLDER_BINARY].map(async (path) =>
      path ? { path: resolve(path), version: await run(resolve(path), 'version') } : undefined,
    ),
  );
  if (!K0S_COMPONENTS)
    throw new Error(
      'K0S_BINARY needs K0S_COMPONENTS, a folder of the programs that k0s runs. See docs/test-hosts.md.',
    );
  const components = resolve(K0S_COMPONENTS);
  const mounts: Record<string, string> = { '/usr/local/sbin': components, '/opt/lab/components': components };
  const olderFolder = older && K0S_OLDER_COMPONENTS && resolve(K0S_OLDER_COMPONENTS);
  if (olderFolder) mounts['/opt/lab/older'] = olderFolder;
  const image = CAN_RUN_PODS ? readFileSync(await writeImage(join(components, 'busybox'))) : undefined;
  const files = {
    ...KUBELET_FILES,
    ...(olderFolder && olderComponents(olderFolder, older.version)),
    ...(!CAN_RUN_PODS && FAKE_CONTROLLERS),
  };
  for (const [path, text] of Object.entries(files)) {
    mounts[path] = join(folder, path.replaceAll('/', '-'));
    writeFileSync(mounts[path], text, { mode: 0o755 });
  }
  return { current: current!, newer, older, image, mounts };
}

async function standInBuilds(folder: string): Promise<K0sBuilds> {
  const outfile = join(folder, 'stand-in.cjs');
  const entryPoints = [join(import.meta.dirname, '../stand-in/main.ts')];
  await build({ entryPoints, outfile, bundle: true, platform: 'node' });
  const launcher = readFileSync(join(import.meta.dirname, '../stand-in/k0s.sh'), 'utf8');
  const [older, current, newer] = ['v1.33.4+k0s.0', 'v1.34.2+k0s.0', 'v1.34.3+k0s.0'].map((version) => {
    const path = join(folder, version);
    writeFileSync(path, launcher.replace('@VERSION@', version), { mode: 0o755 });
    return { version, path };
  });
  const mounts = {
    '/opt/lab/node': process.execPath,
    '/opt/lab/stand-in.cjs': outfile,
    '/opt/lab/tools': installed('tools'),
  };
  return { current, newer, older, mounts };
}
