import { expect, it } from 'vitest';
import { begin, expectStatus, type Conformance } from './scene.ts';

const SECRET = 'a-secret-that-must-not-leak-4711';

export function describeSecrets(subject: Conformance): void {
  const kind = subject.kind.name;

  it('lets no secret into a payload, an item, a log or a reply', async () => {
    const { slipway, vendor, manifest, state, name } = await begin(subject);
    await slipway.setConnection(`sandbox-${kind}`, { ...vendor.connection, secrets: { TOKEN: SECRET } });
    await slipway.plan(manifest('withSecret'));
    expectStatus(await slipway.apply(manifest('withSecret')), 'succeeded');
    expect(JSON.stringify(state())).toContain(SECRET);
    expect(JSON.stringify((await slipway.get(name)).spec)).toContain('${secret:TOKEN}');
    expect((await slipway.plan(manifest('withSecret'))).type).toBe('none');

    // Each of these shows what the vendor holds now, which is the secret.
    await slipway.plan(manifest('created'));
    await slipway.setConnection(`sandbox-${kind}`, {
      ...vendor.connection,
      secrets: { TOKEN: `rotated-${SECRET.toUpperCase()}` },
    });
    await slipway.plan(manifest('withSecret'));
    await slipway.plan(manifest('created'));
    expectStatus(await slipway.run('delete', name), 'succeeded');
    await slipway.history(name);
    await slipway.call('GET', 'connections');

    const visible = await slipway.everythingVisible();
    for (const secret of [SECRET, SECRET.toUpperCase(), ...subject.credentials(vendor)]) {
      expect(visible.includes(secret), `${secret} is visible`).toBe(false);
      expect(visible.includes(Buffer.from(secret).toString('base64')), `${secret} is visible in base64`).toBe(
        false,
      );
    }
  });
}
