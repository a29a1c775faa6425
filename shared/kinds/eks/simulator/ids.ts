/** Names and ids. They are derived, so that a run can be repeated. */
import { createHash } from 'node:crypto';
import type { ClusterState } from './state.ts';

export const REGION = 'eu-west-1';
export const BASE_ACCOUNT = '111111111111';

export function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

export function uuidOf(text: string): string {
  return sha256(text).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
}

export function nextId(state: ClusterState): string {
  state.idsIssued += 1;
  return uuidOf(`${state.id} ${state.cluster.createdAt} ${state.idsIssued}`);
}

export function clusterArn(account: string, name: string): string {
  return `arn:aws:eks:${REGION}:${account}:cluster/${name}`;
}

export function partArn(state: ClusterState, type: string, path: string): string {
  return `arn:aws:eks:${REGION}:${state.account}:${type}/${state.cluster.name}/${path}`;
}

export function roleArn(account: string, name: string): string {
  return `arn:aws:iam::${account}:role/${name}`;
}
