export type { ActionInput } from '../../shared/model/action.ts';
export type { CheckTargets } from './check-targets.ts';
export { GitHubRoles, type GitHubRolesProps } from './github.ts';
export type { GrantScope } from './grants.ts';
export type { NotifyOptions } from './notifications.ts';
export type { SlipwayProps } from './props.ts';
export { Slipway } from './slipway.ts';
export { SlipwayStack, type SlipwayStackProps } from './stack.ts';
export type { ActionScheduleProps } from './triggers.ts';
