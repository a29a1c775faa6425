/** Tags, of a cluster or any of its parts. */
import { ensure, parse } from './errors.ts';
import { read, write, type ApiCall, type Operations } from './operation.ts';
import { tag, untag } from './requests.ts';
import type { ClusterState } from './state.ts';

function tagsOf(state: ClusterState, { input: { resourceArn } }: ApiCall): Record<string, string> {
  const resource =
    (state.id === resourceArn ? state.cluster : undefined) ??
    state.nodeGroups.find(({ nodegroupArn }) => nodegroupArn === resourceArn) ??
    state.addons.find(({ addonArn }) => addonArn === resourceArn) ??
    state.accessEntries.find(({ accessEntryArn }) => accessEntryArn === resourceArn) ??
    state.podIdentityAssociations.find(({ associationArn }) => associationArn === resourceArn);
  ensure(resource, `No resource found for ARN: ${String(resourceArn)}`, 'NotFoundException');
  return resource.tags;
}

export const tagOperations: Operations = {
  ListTagsForResource: read('GET /tags/:resourceArn', (state, call) => ({ tags: tagsOf(state, call) })),
  TagResource: write('POST /tags/:resourceArn', (state, call) => {
    Object.assign(tagsOf(state, call), parse(tag, call.input).tags);
    return {};
  }),
  UntagResource: write('DELETE /tags/:resourceArn', (state, call) => {
    const tags = tagsOf(state, call);
    for (const key of parse(untag, call.input).tagKeys) delete tags[key];
    return {};
  }),
};
