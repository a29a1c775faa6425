import { bundleCli, bundleFunctions } from './bundles.ts';
import { synthesizeTemplate } from './template.ts';

await Promise.all([bundleFunctions().then(synthesizeTemplate), bundleCli()]);
