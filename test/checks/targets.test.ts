/** Nothing here makes a request. */
import { describe, expect, it } from 'vitest';
import { whyNotAllowed } from '../../shared/engine/upgrade-checks/targets.ts';
import { checkTargetsSchema } from '../../shared/model/check-targets.ts';
import { checksSchema } from '../../shared/model/checks.ts';
import { describeViolation } from '../../shared/model/errors.ts';
import { check } from '../../shared/model/validation.ts';
import { ALARM } from './scene.ts';

const checkTargets = ['https://shop.example.com/health', 'http://prom.example.com:9090/', ALARM];

function problemOf(probe: object, targets = checkTargets) {
  const checked = check(checksSchema, [{ name: 'a', ...probe }]);
  if (!checked.valid) return checked.violations.map(describeViolation).join('; ');
  return whyNotAllowed(checked.value[0], { name: 'prod', checkTargets: targets, secrets: ['TOKEN'] })
    ?.message;
}

describe('a URL', () => {
  it.each([
    'https://shop.example.com/health',
    'https://SHOP.example.com:443/health/db?verbose=1',
    'https://shop.example.com/x/../health',
    'http://prom.example.com:9090/-/healthy',
  ])('is allowed: %s', (url) => expect(problemOf({ http: { url } })).toBeUndefined());

  it.each([
    'https://shop.example.com/',
    'https://shop.example.com/healthz',
    'https://shop.example.com/health/../admin',
    'https://shop.example.com/health/%2e%2e/admin',
    'https://shop.example.com/health\\..\\admin',
    'https://shop.example.com.example.org/health',
    'https://shop.example.com:8443/health',
    'http://shop.example.com/health',
    'https://example.org/?https://shop.example.com/health',
  ])('is not on the list: %s', (url) => expect(problemOf({ http: { url } })).toContain('check_targets'));

  it.each([
    'https://shop.example.com@example.org/health',
    'https://shop.example.com/health/..%2fadmin',
    'https://shop.example.com/health/..;/admin',
    'https://shop.example.com/health/%252e%252e/admin',
    'file:///etc/passwd',
    'shop.example.com',
  ])('is not valid: %s', (url) => expect(problemOf({ http: { url } })).toContain('must be an http://'));

  it('of Prometheus is compared with the path that is called', () => {
    const prometheus = { url: 'https://example.com/prom', query: 'up', min: 1 };
    expect(problemOf({ prometheus }, ['https://example.com/prom/api/v1/query'])).toBeUndefined();
    expect(problemOf({ prometheus }, ['https://example.com/prom/graph'])).toContain('check_targets');
  });
});

it.each([
  [{}, 'needs exactly one of'],
  [{ http: { url: checkTargets[0] }, workloads: { namespaces: ['a'] } }, 'needs exactly one of'],
  [{ http: { url: checkTargets[0], headers: { Host: 'admin.example.com' } } }, 'cannot be set by a check'],
  [{ http: { url: checkTargets[0], headers: { a: 'b\r\nHost: c' } } }, 'one line'],
  [{ http: { url: `${checkTargets[0]}?key=\${secret:TOKEN}` } }, 'only a header can'],
  [{ http: { url: checkTargets[1], headers: { a: '${secret:TOKEN}' } } }, 'only over https://'],
  [{ prometheus: { url: checkTargets[1], query: 'up' } }, 'could never fail'],
  [{ prometheus: { url: checkTargets[1], query: 'up', min: 2, max: 1 } }, 'is below min'],
  [{ workloads: { namespaces: ['../secrets'] } }, "not a valid namespace's name"],
  [{ workloads: { namespaces: ['a'] }, interval: '1s' }, 'from 10s to 5m'],
  [{ cloudwatch_alarm: { name: 'shop-5xx', region: 'eu-west-1' } }, 'check_targets'],
])('refuses %j', (probe, problem) => expect(problemOf(probe)).toContain(problem));

it('needs the region of an alarm whose name is listed in two', () => {
  const both = [ALARM, ALARM.replace('us-east-1', 'eu-west-1')];
  expect(problemOf({ cloudwatch_alarm: { name: 'shop-5xx' } }, both)).toContain('give its region');
  expect(problemOf({ cloudwatch_alarm: { name: 'shop-5xx', region: 'eu-west-1' } }, both)).toBeUndefined();
});

it.each(['https://*.example.com', 'https://example.com/?a=b', 'example.com', 'arn:aws:s3:::bucket'])(
  'a connection cannot list %s',
  (target) => expect(checkTargetsSchema.safeParse([target]).success).toBe(false),
);
