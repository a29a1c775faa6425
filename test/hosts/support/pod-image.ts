import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { run } from './lab-host.ts';

/** The lab's one image, which is the pause image too. A pull of it could only reach a closed port. */
export const IMAGE = '127.0.0.1:9/busybox:lab';

/** Writes an image that holds only this static busybox, as `docker save` would. Returns the archive's path. */
export async function writeImage(busybox: string) {
  const folder = mkdtempSync(join(tmpdir(), 'image-'));
  const path = (name: string) => join(folder, name);
  mkdirSync(path('root'));
  copyFileSync(busybox, path('root/busybox'));
  await run('tar', '-cf', path('layer.tar'), '-C', path('root'), 'busybox');
  const layer = createHash('sha256')
    .update(readFileSync(path('layer.tar')))
    .digest('hex');
  const config = {
    os: 'linux',
    architecture: process.arch === 'x64' ? 'amd64' : process.arch,
    config: { Cmd: ['/busybox', 'sleep', 'inf'] },
    rootfs: { type: 'layers', diff_ids: [`sha256:${layer}`] },
  };
  writeFileSync(path('config.json'), JSON.stringify(config));
  const manifest = [{ Config: 'config.json', RepoTags: [IMAGE], Layers: ['layer.tar'] }];
  writeFileSync(path('manifest.json'), JSON.stringify(manifest));
  await run('tar', '-cf', path('image.tar'), '-C', folder, 'manifest.json', 'config.json', 'layer.tar');
  return path('image.tar');
}
