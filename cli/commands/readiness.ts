import { SlipwayError } from '../../shared/model/errors.ts';
import { blockersOf, type Readiness } from '../../shared/model/readiness.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { concurrently } from '../api/client.ts';
import type { CommandDefinition, Context } from '../context.ts';
import { EXIT, worstOf, type ExitCode } from '../exit.ts';
import { requestPreview } from '../api/previews.ts';
import { assertMatched, selectClusters } from '../flows/selecting.ts';
import { renderReadiness } from '../render/readiness.ts';
import { indent, paint } from '../render/text.ts';
import { waiveOption } from './flags.ts';
import { checkedOption, nameArgument, selectorOption } from './options.ts';

interface Options {
  readonly to: string;
  readonly selector?: string;
  readonly waive?: string[];
}

/** `error` says why a cluster that a selector chose could not be scanned. */
type Report = { readonly name: string } & (Readiness | { readonly error: string });

export const readiness: CommandDefinition = {
  description:
    'Scan for what stands in the way of a Kubernetes upgrade; exit with 1 if blocked, 3 if not fully checked',
  takes: () => [
    nameArgument("the cluster's name", '[name]'),
    checkedOption(
      '--to <version>',
      'the Kubernetes version, such as 1.34',
      ROUTES.upgradeReadiness.query.shape.to,
    ).makeOptionMandatory(),
    selectorOption('scan the clusters with these labels instead'),
    waiveOption(),
  ],
  async run(context, name: string | undefined, options: Options) {
    if ((name === undefined) === (options.selector === undefined))
      throw new SlipwayError('invalid', "Give either a cluster's name or --selector.");
    if (name !== undefined) {
      const report = await scan(context, name, options);
      context.print(report, renderReport);
      return exitCodeOf(report);
    }

    const clusters = await selectClusters(context.api, options.selector);
    assertMatched(clusters, 'cluster', options.selector);
    const reports = await concurrently(clusters, (cluster) =>
      scan(context, cluster.name, options).catch((error: unknown): Report => {
        if (!(error instanceof SlipwayError)) throw error;
        return { name: cluster.name, error: error.message };
      }),
    );
    context.print(reports, (all) => all.map(renderReport).join('\n\n'));
    return worstOf(reports.map(exitCodeOf));
  },
};

async function scan({ api }: Context, name: string, { to, waive }: Options): Promise<Report> {
  const found = await requestPreview(api, 'readiness', () =>
    api.call(ROUTES.upgradeReadiness, { name, query: { to, waive } }),
  );
  return { name, ...found };
}

function renderReport(report: Report): string {
  const name = paint('bold', report.name);
  return 'error' in report
    ? `${name}: ${paint('yellow', 'not checked')}\n${indent(report.error)}`
    : renderReadiness(report, name);
}

function exitCodeOf(report: Report): ExitCode {
  if ('error' in report) return EXIT.pending;
  if (blockersOf(report).length > 0) return EXIT.failure;
  return report.notChecked.length > 0 ? EXIT.pending : EXIT.success;
}
