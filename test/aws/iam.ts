/** What each AWS request needs to be allowed, and whether a function's synthesized role allows it. */
import { allows } from '../support/iam.ts';
import { ACCOUNT, arnOf, BUCKET, DEFAULT, FUNCTIONS, type Deployment } from './resources.ts';

export interface Need {
  caller: string;
  action: string;
  resource: string;
}

export function needOf(
  service: string,
  method: string,
  url: URL,
  target: string,
  input,
  region: string,
): Omit<Need, 'caller'> {
  const named = (resource) => ({ action: `${service}:${target.split('.').at(-1)}`, resource });
  switch (service) {
    case 'dynamodb': {
      const table = input.TableName ?? Object.keys(input.RequestItems)[0];
      return named(arnOf(service, `table/${table}${input.IndexName ? `/index/${input.IndexName}` : ''}`));
    }
    case 'states':
      return named(input.stateMachineArn ?? input.executionArn);
    case 'secretsmanager':
      return named(arnOf(service, `secret:${input.SecretId ?? input.Name}-AbCdEf`));
    case 'events':
      return named(arnOf(service, `event-bus/${input.Entries[0].EventBusName}`));
    case 'lambda': {
      const name = decodeURIComponent(url.pathname.split('/')[3]);
      const resource = name.startsWith('arn:') ? name : arnOf(service, `function:${name}`);
      return { action: 'lambda:InvokeFunction', resource };
    }
    case 'monitoring': {
      // Composite alarms take a permission on `*`. Asked about `*` itself, the simulator accepts any narrower grant.
      const name = input.AlarmTypes?.includes('CompositeAlarm') ? 'every-alarm' : input.AlarmNames[0];
      const resource = `arn:aws:cloudwatch:${region}:${ACCOUNT}:alarm:${name}`;
      return { action: `cloudwatch:${target.split('.').at(-1)}`, resource };
    }
    case 's3': {
      if (url.searchParams.has('list-type'))
        return { action: 's3:ListBucket', resource: `arn:aws:s3:::${BUCKET}` };
      const action = { GET: 'GetObject', PUT: 'PutObject', POST: 'PutObject', DELETE: 'DeleteObject' }[
        method
      ];
      return { action: `s3:${action}`, resource: `arn:aws:s3:::${url.pathname.slice(1)}` };
    }
    default:
      throw new Error(`A function called ${service}.`);
  }
}

export function isAllowed(need: Need) {
  return isAllowedIn(DEFAULT, need);
}

export function isAllowedIn({ functions }: Deployment, { caller, action, resource }: Need, context = {}) {
  const principal = `arn:aws:iam::${ACCOUNT}:role/${caller}`;
  return allows({ principal, identity: [functions[caller].policy] }, { action, resource, context });
}

/** As `caller action`. Lambda itself uses the logs actions. */
export function actionsHeld() {
  const held = Object.entries(FUNCTIONS).flatMap(([caller, { policy }]) =>
    policy.Statement.flatMap(({ Action }) => [Action].flat().map((action) => `${caller} ${action}`)),
  );
  return [...new Set<string>(held)].filter((action) => !action.includes(' logs:'));
}
