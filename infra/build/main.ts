import { bundleCli } from './cli.ts';
import { bundleFunctions } from './functions.ts';
import { bundlePackage } from './package.ts';
import { synthesizeTemplate } from './template.ts';

await Promise.all([bundleFunctions().then(synthesizeTemplate), bundleCli(), bundlePackage()]);
