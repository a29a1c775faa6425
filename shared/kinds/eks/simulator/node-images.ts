/** Which image a node group runs: a minor and a release, or a version of a launch template. */
import { hasImage, isReleaseOf, latestRelease } from './catalogue.ts';
import { ensure } from './errors.ts';
import { sha256 } from './ids.ts';
import type { CreateNodegroup, NodegroupVersion } from './requests.ts';
import type { ClusterState, Nodegroup } from './state.ts';

export type Image = Pick<Nodegroup, 'version' | 'releaseVersion' | 'launchTemplate'>;
type Template = NonNullable<Nodegroup['launchTemplate']>;

/** There is no EC2 here, so a template's name says whether it sets an AMI. */
export function isCustom(template: CreateNodegroup['launchTemplate']): boolean {
  return `${template?.name} ${template?.id}`.includes('custom');
}

/** EKS reports both the id and the name, though it takes only one. */
export function completeTemplate({ id, name, version = '1' }: Template): Template {
  return { id: id ?? `lt-${sha256(name ?? '').slice(0, 17)}`, name: name ?? `template-${id}`, version };
}

export function ensureNoVersion({ version, releaseVersion }: NodegroupVersion): void {
  ensure(
    version === undefined && releaseVersion === undefined,
    'You cannot specify the version or releaseVersion when the launch template has a custom AMI.',
  );
}

export function managedImage(amiType: string, version: string, release: string | undefined): Image {
  ensure(
    hasImage(amiType, version),
    `AMI Type ${amiType} is only supported for kubernetes versions 1.32 or earlier`,
  );
  ensure(
    release === undefined || isReleaseOf(amiType, version, release),
    `Requested release version ${release} is not valid for kubernetes version ${version}.`,
  );
  return { version, releaseVersion: release ?? latestRelease(amiType, version) };
}

/** A template version holds an AMI of `minor` when it is first used, and that same AMI from then on. */
export function customImage(state: ClusterState, group: string, template: Template, minor: string): Image {
  const version = (state.customImages[`${group}/${template.version}`] ??= minor);
  const releaseVersion = `ami-${sha256(`${template.id} ${template.version}`).slice(0, 17)}`;
  return { version, releaseVersion, launchTemplate: template };
}
