import type { Machine } from '../shared/model/phases.ts';
import { create } from './create.ts';
import { remove } from './delete.ts';
import type { Story } from './fragments.ts';
import { update } from './update.ts';
import { upgrade } from './upgrade.ts';

export const STORIES: Readonly<Record<Machine, Story>> = { create, update, upgrade, delete: remove };
