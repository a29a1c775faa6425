/** Calls to the table for one of the sandbox's creates, from the request to the end of the execution. */
import { AWS, manifest } from '../kinds/hopsworks/fixtures.ts';
import { Harness } from '../support/harness.ts';
import type { Figure } from './figures.ts';

export async function calls(): Promise<Figure[]> {
  const slipway = new Harness();
  await slipway.open({});
  async function callsToCreate(name) {
    let count = 0;
    slipway.interceptAws = (service, _action, _input, call) => {
      if (service === 'dynamodb') count += 1;
      return call();
    };
    const submitted = await slipway.submit({ ...manifest({}, AWS), name });
    await slipway.idle();
    slipway.interceptAws = undefined;
    const { status } = await slipway.call('GET', `operations/${submitted.id}`);
    if (status !== 'succeeded') throw new Error(`The create is ${status}.`);
    return count;
  }
  const [first, learned] = [await callsToCreate('first'), await callsToCreate('second')];
  await slipway.close();
  return [
    { measure: 'Table calls for the first create, with no history', value: first, unit: '' },
    { measure: 'Table calls for a create, its duration learned', value: learned, unit: '', target: 30 },
  ];
}
