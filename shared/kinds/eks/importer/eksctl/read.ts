import { isRecord, SlipwayError, valueAt, type Path } from '../../../../sdk/core.ts';
import { blockOf, type FileFormat, type YamlDocument } from '../../../../sdk/importer/contract.ts';

const API_VERSION = 'eksctl.io/v1alpha5';

export const EKSCTL: FileFormat = {
  type: 'eksctl',
  // Not the usual `cluster.yaml`, which other tools use too. Such a file is known by its text.
  fileNames: ['eksctl.yaml', 'eksctl.yml'],
  signature: /eksctl\.io\/v1alpha\d/,
  afterImport:
    "From now on, do not upgrade it with eksctl. Keep eksctl's CloudFormation stacks: deleting one destroys what is in it.",

  read(file) {
    const configs = file
      .parseYaml(file.text)
      .filter(
        ({ value }) =>
          valueAt(value, ['apiVersion']) === API_VERSION && valueAt(value, ['kind']) === 'ClusterConfig',
      );
    const [only] = configs;
    if (!only || configs.length > 1)
      throw new SlipwayError(
        'invalid',
        `${file.name} must hold one ClusterConfig with apiVersion ${API_VERSION}, and holds ${configs.length}.`,
      );
    const place = `${file.name}:${only.positionOf([]).line}`;
    return { address: 'ClusterConfig', place, attributes: blockOf(asSpelled(only, only.value, [])) };
  },
};

/** The spec's schema decides what is a number, so `1.30` stays as it is. A key with no value is dropped. */
function asSpelled(document: YamlDocument, value: unknown, path: Path): unknown {
  if (typeof value === 'number') return document.spellingOf(path) ?? value;
  if (Array.isArray(value)) return value.map((item, index) => asSpelled(document, item, [...path, index]));
  if (!isRecord(value)) return value;
  const members = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(members.map(([key, item]) => [key, asSpelled(document, item, [...path, key])]));
}
