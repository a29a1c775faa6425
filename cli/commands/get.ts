import type { Command } from 'commander';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import { renderCluster, renderClusters } from '../render/cluster.ts';
import { nameArgument } from './options.ts';

export function addGet(program: Command): void {
  program
    .command('get')
    .description('List the clusters, or show one')
    .addArgument(nameArgument("the cluster's name", '[name]'))
    .action(action(get));
}

async function get(context: Context, name: string | undefined): Promise<void> {
  if (name === undefined) context.print(await context.api.list(ROUTES.listClusters, {}), renderClusters);
  else context.print(await context.api.call(ROUTES.getCluster, { name }), renderCluster);
}
