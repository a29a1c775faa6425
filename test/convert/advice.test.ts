import { expect, test } from 'vitest';
import { assertComplete } from '../../cli/convert/reporting.ts';
import { oceanResource, oceanState } from './fixtures/ocean-ecs.ts';
import { stateOf } from './fixtures/state.ts';
import { converter } from './support.ts';

const run = converter();
const FILES = { 'team a/main.tf': oceanResource('key_pair = aws_key_pair.ops["eu"].id') };

test('an unresolved reference leads with the commands that use the state, and repeats the options', async () => {
  const conversion = await run(FILES);
  const pull = `terraform -chdir='${conversion.folder}/team a' state pull`;
  const options = { connection: ['prod'], only: ['workers'], varFile: ['prod.tfvars'] };
  expect(() => assertComplete(conversion, 'convert', options)).toThrow(
    [
      'the manifests are incomplete. Use the state instead, which holds every value:',
      `  ${pull} | slipway convert - --connection prod --only workers`,
      'If there is no state, correct these:',
      `${conversion.folder}/team a/main.tf:8 spotinst_ocean_ecs.main key_pair: depends on aws_key_pair.ops["eu"].id,`,
    ].join('\n'),
  );
  expect(() => assertComplete(conversion, 'import', { connection: ['prod'], dryRun: true })).toThrow(
    `\n  ${pull} > pulled.tfstate\n  slipway import --from pulled.tfstate --connection prod --dry-run\n  rm pulled.tfstate\n`,
  );
});

test('state is not advised to someone who gave it', async () => {
  const conversion = await run({ state: stateOf(oceanState('o-1', { region: 'moon' })) });
  expect(() => assertComplete(conversion, 'convert', {})).toThrow(
    /incomplete:\n[^\n]*region: must be[^\n]*$/,
  );
});
